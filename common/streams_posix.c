#include "common/streams_posix.h"

#include <fcntl.h>
#include <unistd.h>

void streams_occupy_closed(void)
{
    int lowest = 0;
    while ((lowest = open("/dev/null", O_RDONLY)) >= 0 && lowest <= STDERR_FILENO) {
    }
    close(lowest);
}
