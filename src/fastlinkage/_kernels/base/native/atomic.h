/* Counters that threads share without a lock. */
#ifndef FASTLINKAGE_ATOMIC_H
#define FASTLINKAGE_ATOMIC_H

#include <stdint.h>

#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_core SwitchToThread
#else
#include <sched.h>
#define yield_core sched_yield
#endif

static inline int64_t read_counter(const int64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

static inline void add_to_counter(int64_t *counter, int64_t change)
{
    __atomic_fetch_add(counter, change, __ATOMIC_ACQ_REL);
}

static inline int replace_counter(int64_t *counter, int64_t expected, int64_t value)
{
    return __atomic_compare_exchange_n(counter, &expected, value, 0, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

#endif
