# Model-written descriptions of TLA-Prove's references.
PetersonMutex:
  description: |
    Model Peterson's lock for two processes, numbered 0 and 1.

    The variable pc maps each process to "ncs", "set", "wait" or "cs", flag maps each process to a Boolean, and turn is
    0 or 1. Both processes begin at "ncs" with their flags FALSE, and turn begins at 0.

    In a step, one process does one of these, and nothing else changes:
    - From "ncs", it sets its flag to TRUE and goes to "set".
    - From "set", it sets turn to the other process's number and goes to "wait".
    - From "wait", it goes to "cs", provided that the other's flag is FALSE or turn is its own number.
    - From "cs", it sets its flag to FALSE and returns to "ncs".

    It must always hold that the three variables have the types given above and that the two processes are not both at
    "cs".

BakeryMutex:
  description: |
    Processes 1 and 2 share a critical section through the bakery algorithm, with tickets limited to 3.

    There are three variables, all functions on the processes: pc gives "ncs", "choose", "wait" or "cs"; choosing gives
    a Boolean; number gives a ticket from 0 to 3. For each process they start as "ncs", FALSE and 0.

    One process moves at a time, changing only what is mentioned:
    - At "ncs" it sets its choosing to TRUE and moves to "choose".
    - At "choose", if the other's number is below 3, it sets its own number to one more than the other's, sets its
      choosing to FALSE and moves to "wait".
    - At "wait" it moves to "cs" if the other's choosing is FALSE and, in addition, the other's number is 0, or its own
      number is smaller, or the numbers are equal and it is process 1.
    - At "cs" it resets its number to 0 and moves to "ncs".

    Invariants: every variable keeps the stated type, so no number exceeds 3, and at most one process is at "cs".

DekkerMutex:
  description: |
    Specify Dekker's algorithm for the processes 0 and 1.

    Each process has a location in the function pc, one of "ncs", "check", "consult", "wait_turn" and "cs", and a
    Boolean in the function flag. The variable turn holds a process number. Initially both are at "ncs", both flags are
    FALSE and turn is 0.

    A step is a move by either process, according to its location:
    - "ncs": its flag becomes TRUE and it goes to "check".
    - "check": it goes to "cs" if the other's flag is FALSE, and to "consult" otherwise.
    - "consult": if turn is its own number it goes back to "check". If not, its flag becomes FALSE and it goes to
      "wait_turn".
    - "wait_turn": only when turn is its own number, its flag becomes TRUE and it goes to "check".
    - "cs": its flag becomes FALSE, turn becomes the other's number and it goes to "ncs".

    Whatever a move does not mention stays as it was. Check that pc, flag and turn always have these types, and that the
    processes are never at "cs" together.

DijkstraMutex:
  description: |
    This is a variant of Dijkstra's mutual exclusion algorithm, for processes 1 and 2.

    The state is pc, a function from processes to "ncs", "L2", "L3", "L4" or "cs"; b and c, two functions from processes
    to Booleans; and k, a process number. At the start everyone is at "ncs", all entries of b and c are TRUE, and k may
    be either process.

    Any one process may take one of the following steps, which leave the rest of the state alone.
    - At "ncs": set its b to FALSE and go to "L2".
    - At "L2", when k is the other process: stay at "L2" and set its own c to TRUE; in the same step, if the other's b
      is TRUE, set k to itself.
    - At "L2", when k is itself: go to "L3".
    - At "L3": set its c to FALSE and go to "L4".
    - At "L4", when the other's c is TRUE: go to "cs".
    - At "L4", when the other's c is FALSE: set its own b and c to TRUE and go to "L2".
    - At "cs": set its b and c to TRUE and go to "ncs".

    The four variables must always be of the types described, and no two processes may be at "cs" at once.

SzymanskiMutex:
  description: |
    Write a simplified form of Szymanski's waiting-room lock for processes 1 and 2.

    The only variable, level, maps each process to a number from 0 to 4, where 4 is the critical section. Both levels
    start at 0. Each step changes the level of a single process:
    - from 0 to 1, at any time;
    - from 1 to 3, if the other's level is below 3;
    - from 1 to 2, if the other's level is 3 or more;
    - from 2 to 3, if the other's level is 4;
    - from 3 to 4, for process 1 if the level of process 2 is not 4, and for process 2 if the level of process 1 is
      below 3;
    - from 4 to 0, at any time.

    The invariant says that level is a function from the two processes to the numbers 0 to 4, and that they are not both
    at level 4.

AndersonMutex:
  description: |
    Model Anderson's array-based queue lock with two processes, 1 and 2, and two slots, 0 and 1.

    Variables:
    - pc maps each process to "ncs", "spin" or "cs". Both start at "ncs".
    - slots maps each slot to "wait" or "go". Slot 0 starts as "go" and slot 1 as "wait".
    - tail is a number from 0 to 2, initially 0.
    - mySlot maps each process to a slot number, initially 0 for both.

    Steps, each by one process and with no other effect:
    - A process at "ncs" may join while tail is below 2. Its mySlot becomes the old value of tail, tail grows by 1 and
      the process goes to "spin". Since tail never wraps or falls, there are only two joins in all.
    - A process at "spin" goes to "cs" when the slot named by its mySlot is "go".
    - A process at "cs" sets the slot named by its mySlot to "wait", sets the other slot to "go" and returns to "ncs".
      It keeps its mySlot.

    Always, each variable has the type and range listed, and at most one process is at "cs".

FastMutex:
  description: |
    Describe Lamport's fast mutual exclusion algorithm for processes 1 and 2, in a form where a process that loses
    starts over.

    The function pc places each process at "ncs", "set_x", "check_y", "set_y", "check_x", "wait_b" or "cs". The function
    b gives each a Boolean. The registers x and y each hold a process number, or 0 for nobody. At first both processes
    are at "ncs" with b FALSE, and x and y are 0.

    In each step one process acts on its location, and touches nothing more than this:
    - "ncs": set its b to TRUE; go to "set_x".
    - "set_x": write its number to x; go to "check_y".
    - "check_y": if y is 0, go to "set_y"; otherwise set its b to FALSE and go to "ncs".
    - "set_y": write its number to y; go to "check_x".
    - "check_x": if x is its number, go to "cs"; otherwise set its b to FALSE and go to "wait_b".
    - "wait_b": it can move only when the other's b is FALSE, and then goes to "cs" if y is its number and to "ncs" if
      not.
    - "cs": set y to 0 and its b to FALSE; go to "ncs".

    Require as invariants the types of all four variables, and that the two processes are never both at "cs".

TwoProcessHandshake:
  description: |
    Two processes, "a" and "b", guard a critical section with an asymmetric handshake in which "a" gives way.

    The variable pc is a function from the two names to "ncs", "wait" or "cs", and req_a and req_b are Booleans. Both
    processes start at "ncs", and both Booleans start FALSE.

    Process "a" can go from "ncs" to "wait", setting req_a to TRUE. From "wait" it goes to "cs" if req_b is FALSE; if
    req_b is TRUE it goes back to "ncs" instead and sets req_a to FALSE. From "cs" it goes to "ncs" and sets req_a to
    FALSE.

    Process "b" can go from "ncs" to "wait", setting req_b to TRUE. From "wait" it goes to "cs" whenever "a" is not at
    "cs", whatever req_a says. From "cs" it goes to "ncs" and sets req_b to FALSE.

    Each of these moves is one step, and changes nothing else. The variables must always have the types above, and "a"
    and "b" must never be at "cs" together.

TestAndSetMutex:
  description: |
    Three processes, numbered 1 to 3, compete for a test-and-set spin lock.

    Use a function pc from the processes to "ncs", "tas" or "cs", and a Boolean lock. Everyone starts at "ncs", with
    lock FALSE.

    A step moves one process and has no effect beyond what is said here. A process at "ncs" may move to "tas". A process
    at "tas" may, when lock is FALSE, set it to TRUE and move to "cs". A process at "cs" may set lock to FALSE and move
    to "ncs".

    In every state, pc and lock have those types and no more than one process is at "cs".

FetchAndAddMutex:
  description: |
    Model a ticket lock built on fetch-and-add, for processes 1 and 2, that hands out four tickets in all.

    The function pc gives each process's place: "ncs", "wait" or "cs". The function ticket gives each process a number
    from 0 to 4. The counters next_ticket and serving also range from 0 to 4. Initially both processes are at "ncs" and
    every number is 0.

    The steps are these, and each leaves the remaining state unchanged:
    - If next_ticket is below 4, a process at "ncs" copies it into its ticket, adds 1 to next_ticket and goes to "wait".
    - A process at "wait" whose ticket equals serving goes to "cs".
    - A process at "cs" adds 1 to serving and goes to "ncs", keeping its old ticket.

    State as invariants all of those types and ranges, and that two processes are never at "cs" simultaneously.

EventCount:
  description: |
    An event count is a rising counter on which processes 1 and 2 wait.

    The variable count is a number from 0 to 3 and starts at 0. The function pc maps each process to "idle", "waiting"
    or "done", and starts as "idle" for both. The function target maps each process to a number from 0 to 3, and starts
    as 0 for both.

    One of four things happens in a step, and nothing else changes:
    - An "idle" process sets its target to any number from 1 to 3 and becomes "waiting".
    - count, if below 3, goes up by 1.
    - A "waiting" process becomes "done", if count is at least its target.
    - A "done" process becomes "idle" and resets its target to 0.

    The variables must always stay within these types, and count must be at least the target of every process that is
    "done".

RWBakery:
  description: |
    Specify a readers-writers lock ordered by bakery tickets, for processes 1 and 2.

    Three functions on the processes make up the state: pc, with values "ncs", "wait" and "cs"; role, with values
    "reader" and "writer"; and number, with values 0 to 3. Each process starts at "ncs" as a "reader" with number 0. One
    process is ahead of the other if its number is smaller, or if the numbers are equal and it is process 1.

    A step by a process changes only the following:
    - At "ncs", provided that the other's number is below 3, it takes the other's number plus 1 as its own, picks either
      role and goes to "wait".
    - A "reader" at "wait" goes to "cs". If the other is a "writer" at "wait" or "cs", this needs the reader to be
      ahead.
    - A "writer" at "wait" goes to "cs" if the other is at "ncs", or if the other is at "wait" and the writer is ahead.
    - At "cs" it sets its number to 0 and goes to "ncs", keeping its role.

    Invariants: the three functions have the types above, and if both processes are at "cs" then both have the role
    "reader".

PriorityCeilingMutex:
  description: |
    Model a lock that raises its owner to a priority ceiling of 2. The tasks are "low", with base priority 1, and
    "high", with base priority 2.

    The variable pc maps tasks to "ncs", "trying" or "cs"; holder is a task or "none"; effective maps tasks to a
    priority of 1 or 2. In the initial state both tasks are at "ncs", holder is "none", and each task's effective is its
    base priority.

    A task at "ncs" can move to "trying". A task at "trying" can, if holder is "none", become the holder, set its
    effective to 2 and move to "cs". A task at "cs" that is the holder can set holder to "none", restore its effective
    to its base priority and move to "ncs". Each is a single step with no other effect.

    These must always be true: the variables have the stated types; a task that is the holder is at "cs" and has an
    effective of 2; and the tasks are not both at "cs".

TournamentMutex:
  description: |
    Processes 0 and 1 play a tournament lock that has just one match, at the root of the tree.

    The function pc says whether each process is at "leaf", "wait_root" or "cs". The function flag holds a Boolean for
    each, and turn is 0 or 1. They start at "leaf" with flags FALSE and turn 0.

    Either process may take a step, which alters nothing but this:
    - Leaving "leaf" for "wait_root", it sets its flag to TRUE and turn to its rival's number, all at once.
    - It leaves "wait_root" for "cs" only if its rival's flag is FALSE or turn is its own number.
    - Leaving "cs" for "leaf", it sets its flag to FALSE.

    The invariant consists of the types of pc, flag and turn, and of at most one process being at "cs".

MutexWithTimeout:
  description: |
    Write a lock for processes 1 and 2 in which a contender gives up after 2 failed attempts.

    The state has pc, mapping each process to "ncs", "trying", "cs" or "timed_out"; lock, the owner's number or 0 when
    free; and attempts, mapping each process to a number from 0 to 2. Both start at "ncs", with lock and all attempts 0.

    The possible steps of a process, which change nothing else:
    - From "ncs" it goes to "trying" and sets its attempts to 0.
    - At "trying" with lock 0, it writes its number to lock and goes to "cs", keeping its attempts.
    - At "trying" with lock not 0 and its attempts below 2, it adds 1 to its attempts.
    - At "trying" with lock not 0 and its attempts at least 2, it goes to "timed_out", keeping its attempts.
    - From "timed_out" it goes to "ncs" and sets its attempts to 0.
    - At "cs" with its own number in lock, it sets lock to 0 and goes to "ncs", keeping its attempts.

    At all times the variables have the given types, at most one process is at "cs", and if lock is not 0 then the
    process that it names is at "cs".

AravindMutex:
  description: |
    Model a first-come, first-served queue lock for the three processes 1, 2 and 3.

    The variable pc maps each process to "ncs", "wait" or "cs". The variable waiting maps each process to a Boolean,
    with FALSE meaning that it may enter. The variable queue is a sequence of process numbers. At the start all
    processes are at "ncs", every entry of waiting is TRUE, and queue is empty.

    There are three kinds of step, and they change only what is stated:
    - A process at "ncs" that is not in queue appends itself to the end and goes to "wait". If queue was empty before,
      its waiting becomes FALSE in the same step.
    - A process at "wait" whose waiting is FALSE goes to "cs". It remains in queue.
    - A process at "cs" that is first in queue removes itself from the front, sets its waiting to TRUE and goes to
      "ncs". If the remaining queue is not empty, the waiting of its new first process becomes FALSE in the same step.

    It must always hold that the variables have the types above, that queue has at most 3 elements, and that no two
    processes are at "cs".

BurnsMutex:
  description: |
    Specify Burns's one-bit mutual exclusion algorithm for processes 1 to 3.

    Each process has a Boolean in the function flag, initially FALSE, and a location in the function pc, initially
    "ncs". The locations, and the step that a process takes from each, are:
    - "ncs": set its flag to FALSE and go to "check_low".
    - "check_low": go to "ncs" if some lower-numbered process has its flag TRUE, and otherwise to "set_flag".
    - "set_flag": set its flag to TRUE and go to "recheck_low".
    - "recheck_low": if some lower-numbered process has its flag TRUE, set its own to FALSE and go to "ncs"; otherwise
      go to "wait_high".
    - "wait_high": go to "cs", possible only when all higher-numbered processes have their flags FALSE.
    - "cs": set its flag to FALSE and go to "ncs".

    One process moves per step and nothing else changes. Always, pc maps the processes to these six locations, flag maps
    them to Booleans, and at most one process is at "cs".

FairMutex:
  description: |
    A turn rotates among processes 1, 2 and 3 and decides who may take a lock.

    The variables are pc, a function from processes to "ncs", "wait" or "cs"; turn, a process number; and lock, a
    process number or 0. All processes begin at "ncs", with turn 1 and lock 0. Advancing turn takes it from 1 to 2, from
    2 to 3 and from 3 to 1.

    Each step is one of these, with everything else left as it is:
    - A process at "ncs" goes to "wait".
    - The process named by turn, if it is at "wait" and lock is 0, puts its number in lock and goes to "cs".
    - A process at "cs" whose number is in lock sets lock to 0, advances turn and goes to "ncs".
    - If the process named by turn is at "ncs", turn advances.

    Check that the variables always have those types, that two processes are never at "cs" together, and that a nonzero
    lock names a process at "cs".

RecursiveMutex:
  description: |
    Model a lock that its owner may take again, up to a depth of 2, shared by processes 1 and 2.

    The variable holder is a process number, or 0 for no owner; depth is a number from 0 to 2; pc maps each process to
    "ncs" or "cs". Initially holder and depth are 0 and both processes are at "ncs".

    When holder is 0, a process at "ncs" may become the holder, set depth to 1 and move to "cs". A process that is at
    "cs" and is the holder has three options: if depth is below 2, add 1 to it; if depth is above 1, subtract 1 from it;
    if depth is exactly 1, set holder and depth to 0 and move to "ncs". No step changes anything more.

    The invariants are the types above; that holder is 0 exactly when depth is 0; that a nonzero holder is at "cs"; and
    that at most one process is at "cs".

AdaptiveMutex:
  description: |
    Processes 1 and 2 use an adaptive lock: a contender spins up to 2 times and then sleeps.

    The function mode maps each process to "idle", "spinning", "sleeping" or "holding". The variable lock is the owner's
    number, or 0 when the lock is free. The function spinCount maps each process to a number from 0 to 2. To begin with,
    both are "idle", lock is 0 and both counts are 0.

    In one step, one process does one of the following, and all else is unchanged:
    - If "idle", it becomes "spinning" and sets its spinCount to 0.
    - If "spinning" while lock is 0, it puts its number in lock and becomes "holding". Its spinCount is kept.
    - If "spinning" while lock is not 0 and its spinCount is below 2, it adds 1 to its spinCount.
    - If "spinning" while lock is not 0 and its spinCount is at least 2, it becomes "sleeping". Its spinCount is kept.
    - If "sleeping" while lock is 0, it puts its number in lock, becomes "holding" and sets its spinCount to 0.
    - If "holding" with its own number in lock, it sets lock to 0 and becomes "idle". Its spinCount is kept.

    Every state must satisfy the types and ranges above. Also, whenever lock is not 0 the process that it names is
    "holding", and the two processes are never both "holding".
