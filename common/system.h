/* Conventions that differ between operating systems. */
#ifndef COMMON_SYSTEM_H
#define COMMON_SYSTEM_H

#ifdef _WIN32
#define SYSTEM_NAME "windows"
#define SYSTEM_PATH_SEPARATOR ";"
#define SYSTEM_SLASHES "/\\"
#define SYSTEM_SLASH '\\'
#define SYSTEM_PROGRAM_ENDINGS ".exe", ".com", ".cmd", ".bat", ""
#define SYSTEM_IGNORES_CASE 1
#define SYSTEM_HAS_EXECUTE_BIT 0
#else
#define SYSTEM_NAME "linux"
#define SYSTEM_PATH_SEPARATOR ":"
#define SYSTEM_SLASHES "/"
#define SYSTEM_SLASH '/'
#define SYSTEM_PROGRAM_ENDINGS ""
#define SYSTEM_IGNORES_CASE 0
#define SYSTEM_HAS_EXECUTE_BIT 1
#endif

#if defined(__x86_64__)
#define SYSTEM_ARCH "x64"
#elif defined(__aarch64__)
#define SYSTEM_ARCH "arm64"
#else
#define SYSTEM_ARCH "other"
#endif

#endif
