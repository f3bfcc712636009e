/* GOSSIP(N) of gossip.rs. Each channel has a process of its own, so that SPIN's weak fairness, which
 * is per process, is per delivery. With -DLIVE it checks that the highest id spreads for good.
 */
#ifndef N
#define N 5
#endif

/* Node i knows the id i + gain[i]. Link i, from node i to the one below, always carries one message:
 * a ping with the id i + carried[i], or a pong. */
byte gain[N], carried[N];
bit is_pong[N];
byte informed = 1;

#ifdef LIVE
ltl spreads { <> [] (informed == N) }
#endif

#define NEXT ((_pid + N - 1) % N)

active [N] proctype ping()
{
end:
    do
    :: d_step { !is_pong[_pid] ->
        if
        :: _pid + carried[_pid] > NEXT + gain[NEXT] ->
            gain[NEXT] = _pid + carried[_pid] - NEXT;
            assert(NEXT + gain[NEXT] < N);
            informed = informed + (NEXT + gain[NEXT] == N - 1)
        :: else
        fi;
        carried[_pid] = 0; is_pong[_pid] = 1 }
    od
}

active [N] proctype pong()
{
end:
    do
    :: d_step { is_pong[_pid - N] -> carried[_pid - N] = gain[_pid - N]; is_pong[_pid - N] = 0 }
    od
}
