/* The shipped `bully`, settled at the start, with two crashes during the run and the same timing
 * rule, for 2 <= N <= 8. Each handler is one d_step. It checks one-coordinator and highest-wins.
 */
#ifndef N
#define N 4
#endif

#define LEADING      0
#define ELECTING     1
#define DOWN         2
#define FOLLOWING(j) (8 + (j))
#define DEFERRING(j) (16 + (j))

#define ELECTION    0
#define ANSWER      1
#define COORDINATOR 2

/* A send to a full channel would be an error inside d_step, so too small a size cannot go unseen. */
chan link[N * N] = [2 * N] of { byte };
#define LINK(from, to) link[(from) * N + (to)]
#define ME _pid

/* Phases are stored relative to the settled start, so that no step is needed to set them up. */
byte offset[N];
#define SETTLED(i) ((i) == N - 1 -> LEADING : FOLLOWING(N - 1))
#define PHASE(i)   (offset[i] ^ SETTLED(i))
#define ENTER(p)   offset[ME] = (p) ^ SETTLED(ME)

byte crashes;
hidden byte m, k;

#define SEND(to, message) if :: PHASE(to) != DOWN -> LINK(ME, to)!message :: else fi
#define EACH(first, end, body) k = first; do :: k < end -> body; k++ :: else -> break od; skip

#define WIN EACH(ME + 1, N, assert(PHASE(k) == DOWN)); \
    EACH(0, ME, assert(PHASE(k) != LEADING); SEND(k, COORDINATOR)); ENTER(LEADING)
#define HOLD_ELECTION EACH(ME + 1, N, SEND(k, ELECTION)); ENTER(ELECTING)

#define FROM(p) :: d_step { p < N && len(LINK(p % N, ME)) > 0 -> LINK(p % N, ME)?m; \
    if \
    :: m == ELECTION && PHASE(ME) == LEADING -> SEND(p % N, COORDINATOR) \
    :: m == ELECTION && PHASE(ME) != LEADING -> SEND(p % N, ANSWER); \
        if :: PHASE(ME) / 8 == 1 -> HOLD_ELECTION :: else fi \
    :: m == ANSWER && PHASE(ME) == ELECTING -> ENTER(DEFERRING(p)) \
    :: m == COORDINATOR -> ENTER(FOLLOWING(p)) \
    :: else \
    fi }

#define WATCHED (PHASE(ME) % 8)
#define QUIET(p) (p <= ME || p >= N || len(LINK(ME, p % N)) + len(LINK(p % N, ME)) == 0)

active [N] proctype node()
{
end:
    do
    FROM(0) FROM(1) FROM(2) FROM(3) FROM(4) FROM(5) FROM(6) FROM(7)
    :: d_step { PHASE(ME) >= 8 && PHASE(WATCHED) == DOWN && len(LINK(WATCHED, ME)) == 0 ->
        if :: ME == N - 2 -> WIN :: else -> HOLD_ELECTION fi; skip }
    :: d_step { PHASE(ME) == ELECTING && QUIET(1) && QUIET(2) && QUIET(3) && QUIET(4) && QUIET(5) &&
        QUIET(6) && QUIET(7) -> WIN }
    :: d_step { PHASE(ME) != DOWN && crashes < 2 -> crashes++; ENTER(DOWN);
        EACH(0, N, do :: len(LINK(k, ME)) > 0 -> LINK(k, ME)?m :: else -> break od) }
    od
}
