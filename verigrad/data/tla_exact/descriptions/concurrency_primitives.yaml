# Model-written descriptions of TLA-Prove's references.

BinarySemaphore:
  constants: Procs = {p1, p2, p3}
  description: |
    The processes "p1", "p2" and "p3" share a binary semaphore that is handed directly to a waiter on release. The
    variable holder is the process that has it, or "none", and the variable waiters is the set of blocked processes. At
    the start holder is "none" and waiters is empty.

    The steps are these, and none changes anything that it does not mention:
    - When holder is "none", any process outside waiters becomes the holder.
    - When some process holds the semaphore, a different process that is not yet waiting joins waiters.
    - When waiters is not empty, the holder releases to any one waiter, which leaves waiters and becomes the holder in
      the same step.
    - When waiters is empty, the holder releases and holder becomes "none".

    It must always hold that holder is one of the three processes or "none", that waiters is a set of those processes,
    and that holder is not a member of waiters.

ReadWriteLock:
  constants: Procs = {p1, p2, p3}
  description: |
    Model a readers-writer lock for "p1", "p2" and "p3". Both variables, readers and writer, are sets of processes, and
    both begin empty.

    If writer is empty, a process not in readers may join readers. Any reader may leave readers. If both sets are empty,
    any process may make writer the set of just itself. The sole member of writer may empty it again. Every step changes
    one of the two sets and keeps the other.

    Invariants: both sets contain only the three processes, writer has at most one member, and at least one of the two
    sets is empty, so no process is in both.

CountingSemaphore:
  constants: Procs = {p1, p2, p3}  K = 3
  description: |
    A counting semaphore with 3 permits serves the processes "p1", "p2" and "p3". count is the number of permits left,
    initially 3, and holders is the set of processes that have one, initially empty.

    There are just two kinds of step. When count is positive, a process outside holders can acquire: it joins holders
    and count drops by 1. When count is below 3, a member of holders can release: it leaves the set and count rises by
    1.

    At every moment count is in 0 to 3, holders is a subset of the processes, and count plus the size of holders equals
    3.

Barrier:
  constants: Procs = {p1, p2, p3}
  description: |
    Three processes, "p1", "p2" and "p3", meet at a reusable barrier. arrived is the set of those waiting at it and past
    is the set of those let through; both are empty at first.
    - A process that is in neither set joins arrived, with past unchanged.
    - Once arrived has all three, they move together: past becomes that set and arrived becomes empty.
    - Once past has all three, past is emptied, with arrived unchanged.

    Both variables must always be sets of these processes with no member in common, and past must be either empty or all
    three.

CountDownLatch:
  constants: N = 3
  description: |
    A one-shot latch opens after being counted down 3 times. It has two variables: the number counter, which starts at
    3, and the Boolean opened, which starts FALSE.

    The only step that changes anything is a count-down, possible while counter is above 0. It lowers counter by 1 and,
    in the same step, sets opened to TRUE if the new counter is 0 and to FALSE otherwise. The latch is never reset.

    In every state counter must be between 0 and 3, opened must be a Boolean, and opened must be TRUE exactly when
    counter is 0.

Mutex:
  constants: Procs = {p1, p2, p3}
  description: |
    Specify a plain mutex used by "p1", "p2" and "p3". Its single variable, owner, is a set of processes: empty when the
    mutex is free, as it is initially, and otherwise holding the process that locked it.

    When owner is empty, any process can lock, making owner the set of that process alone. When owner is the set of one
    process, that process can unlock, making it empty. Nothing else alters the state.

    owner must always be a subset of the three processes with no more than one member.

ReentrantMutex:
  constants: Procs = {p1, p2, p3}  MaxDepth = 3
  description: |
    A reentrant mutex lets its holder, one of "p1", "p2" and "p3", nest up to 3 acquisitions. owner is a set of
    processes, empty at the start, and depth is the nesting count, 0 at the start.
    - If owner is empty, any process takes the mutex: owner becomes the set of that process and depth becomes 1.
    - If it is held and depth is below 3, depth goes up by 1 under the same owner.
    - If it is held and depth is above 1, depth goes down by 1 under the same owner.
    - If it is held and depth is 1, owner is emptied and depth becomes 0.

    Always: owner holds nothing but these processes and never two of them, depth is in 0 to 3, and owner is empty if and
    only if depth is 0.

Monitor:
  constants: Procs = {p1, p2, p3}
  description: |
    A monitor with one condition variable is shared by "p1", "p2" and "p3". Two sets of processes describe it, inside
    and waiting, and both are initially empty.

    When inside is empty, any one process may enter and become its only member; if that process was in waiting, it
    leaves waiting in the same step, and otherwise waiting stays as it is.

    When a process is inside, it may do any of three things:
    - leave, which empties inside and keeps waiting;
    - wait, which empties inside and adds the process to waiting;
    - signal and exit, if waiting is not empty: any one waiter leaves waiting and becomes the only member of inside, and
      the signaller ends up in neither set.

    The invariant is that both sets hold only the three processes, that they are disjoint, and that inside has at most
    one member.

Futex:
  constants: Procs = {p1, p2, p3}  MaxVal = 3
  description: |
    A futex consists of a number, word, and the set sleepers of processes asleep on it. The processes are "p1", "p2" and
    "p3". Initially word is 0 and nobody sleeps.

    Each step changes just one variable:
    - While word is 0, a process that is not asleep joins sleepers.
    - While word is below 3, it is incremented.
    - While word is above 0, it is reset to 0.
    - Any one sleeper is removed from sleepers, whatever word is.

    word must stay within 0 to 3, and sleepers must stay a subset of the three processes.

SpinLock:
  constants: Procs = {p1, p2, p3}
  description: |
    The processes "p1", "p2" and "p3" compete for a test-and-set spin lock. lock is the number 0 or 1, and holder and
    spinning are sets of processes. lock starts at 0 with both sets empty.

    A process in neither set can start to spin by joining spinning. A spinning process that finds lock at 0 can set it
    to 1, leave spinning and become the only member of holder, all in one step. The only member of holder can, with lock
    at 1, set lock to 0 and empty holder. Steps have no other effects.

    Check that lock is always 0 or 1, that holder and spinning are disjoint sets of processes, that holder has at most
    one member, and that lock is 1 exactly when holder is not empty.

TicketLock:
  constants: Procs = {p1, p2, p3}  MaxTicket = 3
  description: |
    A ticket lock serves "p1", "p2" and "p3" in turn and issues 3 tickets per round. next_ticket counts the tickets
    issued, now_serving counts those finished, and ticket is a function from each process to its ticket number, 0
    meaning that it has none. Everything is 0 initially.
    - Take: if next_ticket is below 3, a process with no ticket increments next_ticket and gets the new value as its
      ticket.
    - Release: a process whose ticket equals now_serving plus 1 sets its ticket to 0 and increments now_serving.
    - Reset: if both counters are 3 and no process has a ticket, both counters return to 0.

    The rest of the state is unchanged in each case.

    Both counters and every process's ticket must always lie in 0 to 3, with now_serving at most next_ticket. No two
    processes may have the same nonzero ticket, and so at most one has the ticket now_serving plus 1.

MCSLock:
  constants: Procs = {p1, p2, p3}
  description: |
    View an MCS queue lock abstractly, as a line of processes whose first member has the lock. The processes are "p1",
    "p2" and "p3", and the one variable, queue, is a sequence of them that starts empty.

    In a step, either a process that appears nowhere in queue is appended to its end, or, if queue is not empty, its
    first process releases the lock and is removed.

    queue must always be a sequence of those processes, of length at most 3, in which none appears twice.

Once:
  constants: Procs = {p1, p2, p3}
  description: |
    A run-once guard makes sure that an initialiser runs a single time, however many of "p1", "p2" and "p3" call it.
    state is a number: 0 for pending, 1 for running and 2 for done. runs counts the initialiser's starts, and callers is
    a set of processes. At the outset state and runs are 0 and callers is empty.
    - In state 0, a process outside callers joins it, sets state to 1 and increments runs.
    - In state 1, state can become 2.
    - In state 1 or 2, a process outside callers joins it.
    - In state 2, if callers has all three processes, it is emptied.

    A step changes only what is listed for it.

    Invariants: state is 0, 1 or 2; callers is a subset of the processes; and runs is 0 in state 0 and 1 in the other
    two states.

WaitGroup:
  constants: MaxCount = 3
  description: |
    A wait group tracks up to 3 outstanding tasks in the number counter, and the Boolean released says whether the
    waiter has been let go. They start as 0 and FALSE.

    Every step changes exactly one of them. counter can rise by 1 if it is below 3 and released is FALSE. It can fall by
    1 if it is positive. When counter is 0, released can flip, from FALSE to TRUE as the wait returns or from TRUE to
    FALSE as the group is reused.

    It must always be the case that counter is in 0 to 3, that released is a Boolean, and that counter is 0 whenever
    released is TRUE.

Channel:
  constants: K = 3  MaxVal = 3
  description: |
    A buffered first-in, first-out channel has room for 3 messages, each of which is one of the numbers 1, 2 and 3. The
    only variable is buffer, the sequence of messages in the channel, oldest first. It is empty initially.

    There are two kinds of step. A send, possible when buffer has fewer than 3 entries, appends any one of the three
    numbers to its end; repeats are allowed. A receive, possible when buffer is not empty, removes its first entry.

    buffer must always be a sequence of length at most 3 whose entries are all numbers from 1 to 3.

UnboundedChannel:
  constants: Max = 3
  description: |
    A channel whose sender never waits for the receiver is modelled by two counters alone, sent and received, both 0 at
    first and limited to 3.

    A send adds 1 to sent when sent is below 3. A receive adds 1 to received when received is below sent. Each leaves
    the other counter as it is. When both counters are 3, a drain step puts both back to 0.

    Both counters must remain between 0 and 3, and received must never be greater than sent.

PromiseFuture:
  constants: Procs = {p1, p2, p3}  MaxVal = 3
  description: |
    A promise is fulfilled once and then read by the processes "p1", "p2" and "p3". The variable state is the number 0
    while it is empty and 1 once it is fulfilled, value is a number, and readers is the set of processes that have read
    it. Start with state 0, value 0 and no readers.
    - With state 0, fulfilment sets state to 1 and value to any of 1, 2 and 3.
    - With state 1, a process not in readers is added to it.
    - With state 1 and all three in readers, readers is emptied.

    Nothing more changes in these steps.

    Always, state is 0 or 1 and readers is a set of the processes; value is 0 when state is 0, and from 1 to 3 when
    state is 1.

Pipeline:
  constants: K = 3  MaxIn = 3
  description: |
    Batches of 3 items flow through a pipeline of three stages, each with room for 3. All five variables are numbers
    that start at 0: q1, q2 and q3 count the items in each stage, in_count those taken in and out_count those finished.

    The steps, which leave unnamed variables alone:
    - If q1 and in_count are both below 3, both increase by 1.
    - If q1 is positive and q2 is below 3, one item moves from q1 to q2.
    - If q2 is positive and q3 is below 3, one item moves from q2 to q3.
    - If q3 is positive, it decreases by 1 and out_count increases by 1.
    - If in_count and out_count are both 3 and all stages are empty, those two counts return to 0.

    Each of the five numbers must always be in 0 to 3, and in_count must equal the sum of the other four.

WorkStealing:
  constants: InitTasks = 3
  description: |
    Two workers, A and B, get through 3 tasks and steal from each other when idle. localA and localB are the numbers of
    tasks that they have queued, and doneA and doneB the numbers that they have completed. localA starts at 3 and the
    others at 0.

    A worker with a positive queue count can complete a task, lowering that count by 1 and raising its own done count by
    1. A worker with a queue count of 0 can steal if the other's is above 1: the other's falls by 1 and its own becomes
    1. These steps change nothing besides. When both queue counts are 0 and the done counts add up to 3, a restart
    restores the initial state.

    The four numbers must each stay in 0 to 3, and must always add up to 3.

ProducerConsumer:
  constants: K = 3  MaxItems = 3
  description: |
    A producer and a consumer pass rounds of 3 items through a buffer of capacity 3. Only counts are kept: buffer is how
    many items are in it, and produced and consumed are the totals of the round. All three are initially 0.
    - Producing needs buffer and produced both below 3, and adds 1 to each of them.
    - Consuming needs buffer above 0; it takes 1 from buffer and adds 1 to consumed.
    - Resetting needs produced and consumed both at 3 and buffer at 0, and zeroes the two totals.

    The remaining variable is unchanged each time.

    The invariant is that all three are in 0 to 3 and that buffer equals produced minus consumed, so consumed never
    exceeds produced.
