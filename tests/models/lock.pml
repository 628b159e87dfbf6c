/* The biased lock of src/base/lock.h, with store buffers. A thread's store to `inside` may stay in its buffer past its
 * load of `favourite`; a heavy fence empties every buffer. With -DNO_FENCE the model must fail. */
#define THREADS 3 /* the last is the helper, which only borrows */
#define NOBODY 255

byte favourite = 0;
bit inside[THREADS];   /* as other threads see it */
bit buffered[THREADS]; /* a store of 1 that has not left the buffer */
bit mutex;
byte holders;

inline drain(t) { if :: buffered[t] -> inside[t] = 1; buffered[t] = 0 :: else fi }
inline critical() { holders++; assert(holders == 1); holders-- }
inline leave(t) { d_step { buffered[t] = 0; inside[t] = 0 } } /* stores leave a buffer in order */

inline revoke(me, lender) {
    lender = favourite;
    if
    :: lender != NOBODY && lender != me ->
        favourite = NOBODY;
#ifndef NO_FENCE
        d_step { drain(0); drain(1) };
#endif
        inside[lender] == 0
    :: else -> lender = NOBODY
    fi
}

active [THREADS] proctype thread()
{
    byte lender, turns;
    do
    :: turns == 3 -> break
    :: turns < 3 ->
        turns++;
        if
        :: _pid < THREADS - 1 ->
            buffered[_pid] = 1;
            if
            :: favourite == _pid -> critical(); leave(_pid); goto done
            :: else -> leave(_pid)
            fi
        :: else
        fi;
        atomic { !mutex -> mutex = 1 };
        revoke(_pid, lender);
        if
        :: _pid == THREADS - 1 /* gives the bias back */
        :: _pid < THREADS - 1 -> lender = NOBODY
        :: _pid < THREADS - 1 -> lender = _pid /* its streak has earned the bias */
        fi;
        critical();
        if :: lender != NOBODY -> favourite = lender :: else fi;
        mutex = 0;
done:   lender = 0
    od
}

active proctype buffers()
{
end: do
    :: d_step { buffered[0] -> drain(0) }
    :: d_step { buffered[1] -> drain(1) }
    od
}
