/* Tells each thread when it has run long enough to look up from its work. */
#ifndef FASTLINKAGE_INTERRUPT_H
#define FASTLINKAGE_INTERRUPT_H

#include <stdint.h>
#include <time.h>

enum { WORK_BETWEEN_CLOCK_READS = 1 << 18, NANOSECONDS_BETWEEN_CHECKS = 50 * 1000 * 1000 };

static inline int interrupt_check_is_due(int64_t work)
{
    static _Thread_local int64_t work_done, last_check;
    struct timespec clock;

    if ((work_done += work) < WORK_BETWEEN_CLOCK_READS)
        return 0;
    work_done = 0;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = (int64_t)clock.tv_sec * 1000000000 + clock.tv_nsec;
    if (now - last_check < NANOSECONDS_BETWEEN_CHECKS)
        return 0;
    last_check = now;
    return 1;
}

#endif
