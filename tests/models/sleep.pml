/* The sleep handshake of src/message/wait.c, with a store buffer at the sender and with no time-outs. Two threads
 * each wait for a packet, and either may consume the other's. A lost wake-up leaves one asleep for ever, which is an
 * invalid end state. With -DNO_FENCE the model must fail. */
#define WAITERS 2

byte in_buffer, in_ring, consumed; /* packets */
bit may_sleep, asleep, mutex;
byte bell, sleepers;

inline drain() { d_step { in_ring = in_ring + in_buffer; in_buffer = 0 } }
inline wake_slowly() { if :: atomic { asleep -> asleep = 0 }; bell++ :: atomic { !asleep } fi }

active proctype sender()
{
    byte sent;
    do
    :: sent == WAITERS -> break
    :: sent < WAITERS ->
        sent++;
        in_buffer++;
        if
        :: may_sleep -> drain(); wake_slowly()
        :: else
        fi
    od
}

active [WAITERS] proctype waiter()
{
    byte seen;
    bit armed, progressed;
    do
    :: d_step { progressed = consumed < in_ring; consumed = in_ring };
        if :: progressed && sleepers -> wake_slowly() :: else fi; /* weft_lane_wake() */
        if
        :: consumed >= _pid -> break
        :: else ->
            if
            :: armed -> bell != seen /* the futex */
            :: else ->
                atomic { !mutex -> mutex = 1 };
                armed = 1;
                sleepers++;
                if
                :: !may_sleep ->
                    may_sleep = 1;
#ifndef NO_FENCE
                    drain()
#endif
                :: else
                fi;
                mutex = 0
            fi;
            seen = bell;
            asleep = 1
        fi
    od;
    if
    :: armed ->
        atomic { !mutex -> mutex = 1 };
        sleepers--;
        if :: sleepers == 0 -> asleep = 0 :: else fi;
        mutex = 0
    :: else
    fi
}

active proctype background() /* the buffer drains by itself, and the helper withdraws `may_sleep` */
{
end: do
    :: in_buffer -> drain()
    :: atomic { may_sleep && !mutex && sleepers == 0 -> may_sleep = 0 }
    od
}
