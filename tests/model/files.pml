/* src/core/disk/lease_files.cpp: a file for each generation, of which the highest counts. With
 * LOCKS the holder is whoever has the file's lock, and without, whoever created it. */

#define GENERATIONS 4
#define NONE GENERATIONS

bool exists[GENERATIONS + 1];
byte record[GENERATIONS] = NOBODY, locker[GENERATIONS] = NOBODY;
/* The file that each host has open, or NONE once that has lost its name. */
byte opened[HOSTS] = NONE;
/* The file that each host last read, or NONE once that has changed. */
byte watched[HOSTS] = NONE;

/* The race that lease_files.hpp lists first: a holder that was silent for too long finds no
 * successor, and removes its file just as one comes. A newcomer may then take generation 0. */
bool raced;

#define STORE_STATE byte generation, seen; bool created, may_race
#define EXCUSED raced
#define CAN_LOSE_LEASE false

inline age() { skip }
inline lose_lease() { skip }

inline close() {
  if
  :: opened[me] != NONE && locker[opened[me]] == me -> locker[opened[me]] = NOBODY
  :: else
  fi;
  opened[me] = NONE
}

inline on_crash() { close() }

inline note_change(file) {
  EACH_HOST(watched[each] = (watched[each] == file -> NONE : watched[each]))
}

inline beat() {
  mishap();
  d_step {
    if
    :: opened[me] != NONE -> record[generation] = me; note_change(generation)
    :: else
    fi
  }
}

inline take() {
  mishap();
  d_step {
    created = !exists[generation];
    exists[generation] = true;
#ifdef LOCKS
    opened[me] = generation
  };
  mishap();
  d_step {
    /* LockFile::try_own */
#ifdef LOCKS_A_REMOVED_FILE
    held = (opened[me] == NONE || locker[generation] == NOBODY);
#else
    held = (opened[me] != NONE && locker[generation] == NOBODY);
#endif
    if
    :: held && opened[me] != NONE -> locker[generation] = me
    :: else -> opened[me] = NONE
    fi
  };
#ifndef KEEPS_A_SUPERSEDED_FILE
  if
  :: held && !created ->
     mishap();
     atomic {
       if
       :: exists[generation + 1] -> held = false; close()
       :: else
       fi
     }
  :: else
  fi;
#endif
  atomic {
#else
    held = created;
    opened[me] = (held -> generation : NONE);
#endif
    created = false
  }
}

/* Sets `gone` if the holder is dead or silent. */
inline watch() {
  mishap();
  atomic {
    silence[me] = (watched[me] == generation -> silence[me] : 0);
    watched[me] = generation;
#ifdef LOCKS
    gone = false;
#else
    ask_if_dead(record[generation]);
#endif
    gone = exists[generation] && (gone || SILENT)
  }
}

inline poll() {
  generation = 0;
  do
  :: exists[generation + 1] -> generation++
  :: else ->
     take();
     if
     :: held -> beat(); break
     :: else
     fi;
     watch();
     if
     :: gone -> d_step { gone = false; generation++ }
     :: else -> generation = 0; break
     fi
  od
}

inline give_up() {
  mishap();
  if
#ifdef FREES_ITS_SUCCESSOR
  :: atomic { true ->
#else
  :: opened[me] == NONE || exists[generation + 1]
  :: atomic { opened[me] != NONE && !exists[generation + 1] ->
#endif
       may_race = !exists[generation + 1]
     };
     for (seen : 0 .. generation) {
       mishap();
       d_step {
         raced = raced || (may_race && ousted[me]);
         exists[seen] = false;
         record[seen] = NOBODY;
         locker[seen] = NOBODY;
         note_change(seen);
         EACH_HOST(opened[each] = (opened[each] == seen -> NONE : opened[each]))
       }
     }
  fi;
  atomic { close() }
}
