/* Put before every source that is compiled for Windows. Its headers define two of our own names as
 * macros, and libraries include those headers wherever they like. */
#ifndef COMMON_SYSTEM_WIN32_H
#define COMMON_SYSTEM_WIN32_H

#ifdef _WIN32
#include <windows.h>

#undef ERROR_NOT_FOUND
#undef FILE_CREATE
#endif

#endif
