/* Three hosts that ask for one key, as Compilation::await_lease and Fleet::upload do it.
 *
 * STORE names the file that defines `poll`, `beat`, `give_up`, `lose_lease`, `on_crash` and `age`.
 * Each access to a store is one atomic step, and spin tries every order of them. Time passes in
 * ticks, and only when no host can take a step. One thing goes wrong, at any access.
 *
 * Left out: a store's wake-ups and `changed_hands`, which only bring a look forward, so here a
 * waiter may look or not after any poll. A machine's threads and processes count as one host. */

#define HOSTS 3
#define NOBODY HOSTS
#define FAULTS 1

/* In ticks. A holder beats once in each, and a waiter polls once in each. */
#define LEASE 2
#define COMPILE (LEASE + 2)
#define LONG_FREEZE (LEASE + 2)
/* Enough for both variants to be compiled, and for one holder to fail at the last moment. */
#define MAX_WAIT (3 * COMPILE + LEASE + 2)

byte timer[HOSTS], waited[HOSTS], silence[HOSTS];
bool waiting[HOSTS], dead[HOSTS], done[HOSTS];
/* A variant is found through its key's list. */
bool stored[2], listed[2];

/* These are the checker's, and no host reads them. */
byte faults, compiles;
bool hung, in_turn[HOSTS];
/* Its lease may rightly have gone to another. */
bool ousted[HOSTS];
hidden byte each;

#define EACH_HOST(step) each = 0; step; each = 1; step; each = 2; step
#define MAY_FAIL faults < FAULTS -> faults++

inline sleep(ticks) {
  timer[me] = ticks;
  timer[me] == 0
}

/* Comes before each access to the store. */
inline mishap() {
  atomic {
    if
    :: true
    :: MAY_FAIL; dead[me] = true; in_turn[me] = false; on_crash(); goto leave
    :: held && MAY_FAIL; sleep(1)
    :: MAY_FAIL; ousted[me] = true; sleep(LONG_FREEZE)
    fi
  }
}

/* HolderRecord::known_dead, which is true only on the holder's own machine. */
inline ask_if_dead(other) {
  if
  :: other < NOBODY && dead[other] -> gone = true
  :: true -> gone = false
  fi
}

#ifdef NEVER_TAKES_OVER
#define SILENT false
#else
#define SILENT (silence[me] > LEASE)
#endif

#include STORE

#define HIT (listed[variant] && stored[variant])

inline look() {
  mishap();
  atomic {
    if
    :: HIT -> goto leave_in_order
    :: else
    fi
  }
}

inline work_for_a_tick() {
  atomic { sleep(1) };
#ifndef NEVER_BEATS
  beat()
#endif
}

inline begin_compile() {
  d_step {
    EACH_HOST(assert(!in_turn[each] || ousted[each] || ousted[me] || EXCUSED));
    in_turn[me] = true;
    compiles++;
    /* One for each variant that is asked for, and at most one more for each fault. */
    assert(compiles <= variants + faults);
    waiting[me] = false;
    waited[me] = 0
  }
}

byte variants = 1;

proctype host(byte me; bit variant; byte arrival) {
  bool held, gone;
  byte ticks;
  STORE_STATE;

  atomic { sleep(arrival); arrival = 0 };
  look();
  waiting[me] = true;
  do
  :: poll();
     if
     :: held -> break
     :: else
     fi;
     atomic {
       if
       :: HIT -> goto leave
       :: true
       fi;
       assert(waited[me] <= MAX_WAIT + LONG_FREEZE); /* Every wait ends. */
       if
#ifndef WAITS_FOR_EVER
       :: waited[me] >= MAX_WAIT ->
          assert(hung); /* Only a compile that never ends makes anyone wait that long. */
          goto leave
#endif
       :: else -> sleep(1)
       fi
     }
  od;
#ifndef SKIPS_THE_LAST_LOOK
  look();
#endif
  begin_compile();
  if
  :: for (ticks : 1 .. COMPILE) { work_for_a_tick() }
  :: atomic { MAY_FAIL; hung = true };
     do
     :: done[(me + 1) % HOSTS] && done[(me + 2) % HOSTS] -> break
     :: else -> work_for_a_tick()
     od
  fi;
#ifdef RELEASES_BEFORE_UPLOAD
  atomic { in_turn[me] = false; held = false };
  give_up();
#endif
  mishap();
  atomic {
    if
    :: stored[variant] = true
    :: MAY_FAIL /* The upload fails, or the server evicts it. */
    fi
  };
  mishap();
  listed[variant] = true;

leave_in_order:
  in_turn[me] = false;
  if
  :: held -> give_up()
  :: else
  fi;
leave:
  atomic { done[me] = true; waiting[me] = false; waited[me] = 0; silence[me] = 0 }
}

init {
  byte arrival;
  atomic {
    if
    :: arrival = 0
    :: arrival = COMPILE /* Just as the first compile ends. */
    fi;
    run host(0, 0, 0);
    run host(1, 0, 0);
    if
    :: run host(2, 0, arrival)
    :: run host(2, 1, arrival); variants = 2
    fi;
    arrival = 0
  };
  do
  :: atomic {
       timeout && timer[0] + timer[1] + timer[2] > 0 ->
       d_step {
         EACH_HOST(timer[each] = (timer[each] > 0 -> timer[each] - 1 : 0));
         EACH_HOST(waited[each] = waited[each] + waiting[each]);
         EACH_HOST(silence[each] = silence[each] + (waiting[each] && silence[each] <= LEASE));
         age()
       }
     }
  :: atomic { CAN_LOSE_LEASE && MAY_FAIL; lose_lease() }
  :: done[0] && done[1] && done[2] -> break
  od
}
