/* src/remote/redis/leases.cpp: a string that expires, and two scripts. */

byte holder = NOBODY, life;

#define STORE_STATE byte seen = NOBODY
#define EXCUSED false
#define CAN_LOSE_LEASE (holder != NOBODY)

inline on_crash() { skip }

inline age() {
#ifndef NEVER_TAKES_OVER
  life = (life > 0 -> life - 1 : 0);
#endif
  holder = (life > 0 -> holder : NOBODY)
}

/* A flush, an eviction, or a failover to a replica that lags. */
inline lose_lease() { ousted[holder] = true; holder = NOBODY; life = 0 }

/* kTake. It leaves the holder in `seen`, unless its answer is lost. */
inline take(replaceable) {
  mishap();
  atomic {
    if
    :: holder == NOBODY || holder == me || holder == replaceable -> holder = me; life = LEASE + 1
    :: else
    fi;
    if
    :: seen = holder
    :: MAY_FAIL; seen = NOBODY
    fi
  }
}

/* kRelease. */
inline release() {
  mishap();
  atomic {
    if
#ifdef FREES_ITS_SUCCESSOR
    :: true -> holder = NOBODY; life = 0
#else
    :: holder == me -> holder = NOBODY; life = 0
    :: else
#endif
    :: MAY_FAIL /* The request is lost. */
    fi
  }
}

inline poll() {
  take(NOBODY);
  atomic { ask_if_dead(seen) };
  if
  :: gone -> take(seen)
  :: else
  fi;
  d_step { held = (seen == me); seen = NOBODY; gone = false }
}

inline beat() { take(NOBODY); seen = NOBODY }

inline give_up() {
  release();
  if
  :: true
  :: take(NOBODY); /* A beat was under way, and may have put the lease back. */
     if
     :: seen == me -> release()
     :: else
     fi
  fi
}
