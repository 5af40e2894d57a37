/* src/remote/bucket/bucket_leases.cpp: an object that is written on the condition that it is still
 * the version last seen. No two versions are equal, so a flag for each host stands for them. */

#define FREE NOBODY
#define ABSENT (NOBODY + 1)

byte object = ABSENT;
/* The object has changed since that host learned its version. */
bool stale[HOSTS];

#define STORE_STATE byte seen = ABSENT, before; bool written, lost, over
#define EXCUSED false
#define CAN_LOSE_LEASE (object < NOBODY)

inline on_crash() { skip }
inline age() { skip }

inline change_to(content) {
  object = content;
  EACH_HOST(stale[each] = true)
}

/* A lifecycle rule. */
inline lose_lease() { d_step { ousted[object] = true; change_to(ABSENT) } }

inline read() {
  mishap();
  d_step {
    silence[me] = (stale[me] -> 0 : silence[me]);
    stale[me] = false;
    seen = object
  }
}

#ifdef WRITES_WITHOUT_CONDITION
#define CONDITION true
#else
#define CONDITION (seen == ABSENT -> object == ABSENT : !stale[me])
#endif

inline write(content) {
  mishap();
  atomic {
    written = false;
    lost = false;
    if
    :: CONDITION ->
       d_step { change_to(content) };
       if
       :: written = true; stale[me] = false; seen = content
       :: MAY_FAIL; lost = true /* The answer is lost. */
       fi
    :: else
    :: MAY_FAIL; lost = true /* The request is lost. */
    fi
  }
}

inline poll() {
  before = seen;
  read();
  atomic { ask_if_dead(seen) };
  if
  :: seen == me
  :: seen != me && seen < NOBODY && !gone && !SILENT
  :: seen >= NOBODY && before < NOBODY /* It has just come free, so the entry is looked for. */
  :: else ->
     write(me);
     if
     :: lost -> read()
     :: else
     fi
  fi;
  d_step { held = (seen == me); before = 0; gone = false; written = false; lost = false }
}

inline replace(content) {
  if
  :: over
  :: else ->
     write(content);
     if
     :: !written && !lost ->
        read();
#ifndef FREES_ITS_SUCCESSOR
        over = (seen != me);
#endif
        if
        :: over
        :: else -> write(content)
        fi
     :: else
     fi
  fi
}

inline beat() { replace(me); d_step { written = false; lost = false } }

inline give_up() {
  replace(FREE);
  if
  :: lost -> atomic { sleep(1) }; replace(FREE)
  :: else
  fi
}
