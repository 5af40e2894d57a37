/* src/core/cache/deadlock_watch.cpp. Each host compiles the key of its own number, and inside that
 * compile may ask for any other host's. A chain of keys is a set of bits. */

#define HOSTS 4
#define NOTHING HOSTS

byte wants[HOSTS];
/* What each host waits for, and what its last heartbeat has put in its lease. */
byte needs[HOSTS], record[HOSTS];
bool released[HOSTS];

#define KEY(host) (1 << host)
#ifdef HIDES_ITS_HOLDERS_CHAIN
#define CHAIN KEY(wants[me])
#else
#define CHAIN (KEY(wants[me]) | record[wants[me]])
#endif

#define NEXT(host) (host == NOTHING -> NOTHING : wants[host])

proctype host(byte me) {
  byte next;
  do
  :: wants[me] == NOTHING || released[wants[me]] -> break
  :: atomic { wants[me] != NOTHING && (CHAIN & KEY(me)) != 0 ->
       /* It compiles that key too, which only a real cycle may cause. */
       next = NEXT(NEXT(wants[me]));
       assert(NEXT(wants[me]) == me || next == me || NEXT(next) == me)
     };
     break
  :: atomic { wants[me] != NOTHING && (CHAIN & KEY(me)) == 0 && needs[me] != CHAIN ->
       needs[me] = CHAIN
     }
  :: atomic { record[me] != needs[me] -> record[me] = needs[me] }
  od;
  atomic { needs[me] = 0; record[me] = 0; next = 0 };
  released[me] = true
}

init {
  byte each, other;
  atomic {
    for (each : 0 .. HOSTS - 1) {
      select (other : 0 .. HOSTS);
      wants[each] = (other == each -> NOTHING : other)
    };
    for (each : 0 .. HOSTS - 1) { run host(each) };
    other = 0
  }
}
