@echo off
rem Installs culprit-agent.exe, from this script's folder, as a service that restarts.
rem Run it as an administrator:
rem     install-agent.cmd KEYFILE [further options of culprit-agent]
rem     install-agent.cmd /uninstall
setlocal
set "SERVICE=culprit-agent"
set "ACCOUNT=NT SERVICE\%SERVICE%"
set "PROGRAM=%ProgramFiles%\Culprit"
rem Short, since many build tools still stop at 260 characters.
set "DATA=%SystemDrive%\culprit"
set "HERE=%~dp0"

if /i "%~1"=="/uninstall" goto uninstall
if "%~1"=="" goto usage
if not exist "%~1" goto usage
set "KEY=%~f1"
set "OPTIONS="
:next_option
shift
if "%~1"=="" goto install
rem cmd splits at commas, so a list of CPUs must be quoted: --pin-cpus "2,4".
set "OPTIONS=%OPTIONS% %~1"
goto next_option

:install
net stop %SERVICE% >nul 2>&1
if not exist "%PROGRAM%" mkdir "%PROGRAM%"
if not exist "%DATA%" mkdir "%DATA%"
copy /y "%HERE%culprit-agent.exe" "%PROGRAM%\culprit-agent.exe" >nul
if errorlevel 1 goto failed

set LINE=\"%PROGRAM%\culprit-agent.exe\" --service %DATA%\agent.key --work %DATA%\work --log %DATA%\agent.log%OPTIONS%
sc create %SERVICE% binPath= "%LINE%" start= auto obj= "%ACCOUNT%" DisplayName= "Culprit agent" >nul
if errorlevel 1 sc config %SERVICE% binPath= "%LINE%" >nul
if errorlevel 1 goto failed
sc failure %SERVICE% reset= 86400 actions= restart/5000/restart/5000/restart/60000 >nul

rem Only the system, administrators and the service may enter. The key comes in after that.
icacls "%DATA%" /setowner *S-1-5-32-544 >nul
icacls "%DATA%" /inheritance:r /grant:r "*S-1-5-18:(OI)(CI)F" "*S-1-5-32-544:(OI)(CI)F" "%ACCOUNT%:(OI)(CI)M" >nul
if errorlevel 1 goto failed
copy /y "%KEY%" "%DATA%\agent.key" >nul
if errorlevel 1 goto failed

reg add HKLM\SYSTEM\CurrentControlSet\Control\FileSystem /v LongPathsEnabled /t REG_DWORD /d 1 /f >nul
net start %SERVICE%
if errorlevel 1 goto failed
echo The agent runs. Its log is %DATA%\agent.log.
exit /b 0

:uninstall
net stop %SERVICE% >nul 2>&1
sc delete %SERVICE% >nul
if errorlevel 1 goto failed
del "%PROGRAM%\culprit-agent.exe"
echo The service is gone. Its key, log and caches are still in %DATA%.
exit /b 0

:usage
echo Usage: install-agent.cmd KEYFILE [options of culprit-agent], or /uninstall 1>&2
exit /b 2

:failed
echo That failed. Is this an administrator's prompt? See also %DATA%\agent.log. 1>&2
exit /b 1
