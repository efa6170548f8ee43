# Model-written descriptions of TLA-Prove's references.
RoundRobinScheduler:
  constants: N = 3
  description: |
    One processor serves the tasks 0, 1 and 2 in rotation.

    The variable running is the task on the processor, or the number 3 when it is idle. The variable turn is a task
    number. Initially running is 3 and turn is 0.

    When the processor is idle, a step sets running to turn and leaves turn alone. When it is busy, a step sets running
    to 3 and advances turn by 1, wrapping from 2 to 0. Nothing else happens.

    It must always hold that turn is between 0 and 2, that running is between 0 and 3, and that running is either 3 or
    equal to turn.

PriorityScheduler:
  constants: N = 3
  description: |
    Model a preemptive scheduler for tasks 0, 1 and 2, whose priorities are 1, 2 and 3 respectively; larger is more
    urgent.

    The variable running is a task, or 3 for none, and ready is a set of tasks. At the start running is 3 and all three
    tasks are in ready.

    The steps are as follows, and have no other effects:
    - If running is 3 and ready is not empty, the most urgent task in ready leaves it and becomes running.
    - A running task completes: running becomes 3, and the task is not put back in ready.
    - A task that is neither in ready nor running arrives. If a task is running and the newcomer is more urgent, the
      newcomer becomes running and the displaced task joins ready. Otherwise, including when nothing is running, the
      newcomer just joins ready.

    Invariants: ready is a set of tasks, running is a number from 0 to 3, and while a task is running no task in ready
    has a higher priority than it.

MultilevelFeedbackQueue:
  constants: N = 3
  description: |
    Specify a feedback scheduler with three levels and a quantum of 2 ticks, for the tasks 0, 1 and 2.

    The function level maps each task to 0, 1 or 2, and the function used maps each task to 0 or 1. The variable running
    is a task, or 3 when none runs. All levels and all entries of used start at 0, and running starts at 3.

    A step is one of these, and changes no more than it says:
    - When running is 3, any task whose level is the smallest among all tasks becomes running.
    - If the running task's used is 0, it becomes 1.
    - If the running task's used is 1, the task is demoted: its level rises by 1 unless it is already 2, its used
      becomes 0 and running becomes 3.
    - The running task, whatever its used, blocks for input: its used becomes 0, running becomes 3 and its level is
      kept.

    In every state each level is from 0 to 2, each used is 0 or 1, and running is from 0 to 3.

DiningPhilosophers:
  constants: N = 3
  description: |
    Three philosophers, numbered 0 to 2, share three forks, also numbered 0 to 2. Philosopher 0 takes fork 1 first and
    fork 0 second; philosopher 1 takes fork 1 and then fork 2; philosopher 2 takes fork 2 and then fork 0.

    The function state maps each philosopher to "thinking", "hungry", "oneFork" or "eating". The function holds maps
    each fork to the philosopher who has it, or to 3 if it is free. Everyone starts "thinking", with all forks free.

    In a step, one philosopher does one thing, and the rest is unchanged:
    - goes from "thinking" to "hungry";
    - when "hungry", takes his first fork if it is free, and becomes "oneFork";
    - when "oneFork", takes his second fork if it is free, and becomes "eating";
    - when "eating", frees all the forks that he holds at once, and becomes "thinking".

    Always, every entry of state is one of the four strings, every entry of holds is a number from 0 to 3, and no two
    neighbours, which here means no two philosophers at all, are both "eating".

CigaretteSmokers:
  description: |
    Model the cigarette smokers problem. The ingredients are 0, 1 and 2, and so are the smokers; each smoker owns the
    ingredient with his own number and lacks the other two.

    The variable table is a set of ingredients, initially empty. The variable smoking is the smoker who is smoking, or 3
    for nobody, and is initially 3.

    If table is empty and smoking is 3, the agent may put any two different ingredients on the table. If smoking is 3
    and both ingredients that some smoker lacks are on the table, he may remove the two and set smoking to his number.
    If someone is smoking, he may finish, which sets smoking to 3. These steps change nothing further.

    The invariant: table is a set of ingredients, smoking is a number from 0 to 3, and table is empty whenever smoking
    is not 3.

CpuQuota:
  constants: N = 3
  description: |
    Tasks 0, 1 and 2 may each use at most 2 ticks of processor time in a period of 3 ticks.

    The function used maps each task to the ticks it has had in this period, and clock counts the period's ticks.
    Everything starts at 0.

    While clock is below 3, a step adds 1 to clock and either leaves used as it is, for an idle tick, or adds 1 to the
    used of exactly one task whose used is below 2. When clock is 3, the only step resets clock and every entry of used
    to 0.

    Check that clock is always a number from 0 to 3 and that each task's used is always a number from 0 to 2.

SleepingBarber:
  constants: N = 3
  description: |
    Describe a barber's shop with 3 waiting chairs.

    The variable barber is "sleeping" or "cutting", and waiting is the number of customers in the chairs. The shop opens
    with the barber "sleeping" and waiting at 0.

    Each step changes just one variable:
    - If the barber is "sleeping" and waiting is 0, a customer wakes him and he becomes "cutting".
    - If he is "cutting" and waiting is below 3, waiting may go up by 1.
    - If he is "cutting" and waiting is above 0, waiting may go down by 1 as he takes the next customer.
    - If he is "cutting" and waiting is 0, he may become "sleeping".

    It always holds that barber is one of the two strings, that waiting is between 0 and 3, and that waiting is 0 when
    the barber is "sleeping".

ResourceHierarchy:
  constants: N = 3
  description: |
    Processes 0, 1 and 2 avoid deadlock by taking the resources 0 and 1 in order.

    There is one variable, holds, a function from each resource to the process that has it, or to 3 when it is free.
    Both resources start free.

    Each step changes one entry. Any process may take resource 0 if it is free. A process may take resource 1 if it is
    free and the process already holds resource 0. A process that holds anything may free the highest-numbered resource
    that it holds.

    The invariants are that both entries of holds are numbers from 0 to 3, and that a process holding resource 1 also
    holds resource 0.

Bankers:
  constants: N = 3
  description: |
    Model the banker's algorithm for three processes, 0, 1 and 2, and two kinds of resource, 0 and 1. There are 2 units
    of each kind, and every process has a maximum claim of 2 units of each kind.

    The variable alloc is a function from processes to functions from resource kinds to the number of units held. The
    variable available is a function from resource kinds to the number of free units. At the start nobody holds anything
    and 2 units of each kind are available.

    A state is safe if all three processes can be put in some order in which each can finish in turn. A process can
    finish when, for both kinds, its claim minus what it holds is no more than the units free at that point, and on
    finishing it adds what it holds to the free units.

    There are two kinds of step, which change nothing else:
    - A process is granted one unit of one kind: its alloc for that kind rises by 1 and available for that kind falls by
      1. It must hold fewer than 2 of that kind, at least 1 must be available, and the state after the grant must be
      safe.
    - A process that holds at least one unit of any kind returns everything at once: its holdings are added to available
      and both of its entries become 0. It need not have reached its claim.

    It must always hold that every entry of alloc is a number from 0 to 2, and thus within the claim; that every entry
    of available is a number from 0 to 2; and that for each kind the available units and the units held by all processes
    add up to 2.

WorkPool:
  constants: N = 3
  description: |
    A pool of 2 workers handles the tasks 0, 1 and 2 over and over.

    The variables queued, inflight and done are sets of tasks. All three tasks are in queued at first, and the other
    sets are empty.

    Every step moves one task, any one, from one set to another and leaves the third set alone: from queued to inflight,
    provided that inflight has fewer than 2 members; from inflight to done; or from done back to queued.

    Always, inflight has at most 2 members, no task is in two of the sets, and the three sets together contain exactly
    the three tasks.

RateLimiter:
  description: |
    Specify a token-bucket rate limiter of capacity 3.

    Two numbers make up the state: tokens, which starts at 3, and admitted, the requests let in but not yet delivered,
    which starts at 0.

    - Refill: if tokens is below 3, it grows by 1 and admitted is unchanged.
    - Admit: if tokens is above 0 and admitted is below 3, tokens drops by 1 and admitted grows by 1.
    - Deliver: if admitted is above 0, it drops by 1 and tokens is unchanged.

    These are the only steps. Both numbers must always lie between 0 and 3.

AdmissionControl:
  description: |
    A server admits up to 3 requests at a time and counts those that it turns away.

    The variables are the numbers active and rejected, both 0 initially.

    Each step changes one of them and leaves the other as it was:
    - When active is below 3, a request may be admitted, adding 1 to active.
    - When active is exactly 3 and rejected is below 3, a request may be refused, adding 1 to rejected.
    - When active is above 0, a request may complete, subtracting 1 from active.
    - When rejected is above 0, it may be reset to 0, whatever the value of active.

    The invariant is that active and rejected are each a whole number from 0 to 3.

Quota:
  constants: N = 3
  description: |
    Model a limit of 2 concurrent requests for each of the tenants 0, 1 and 2.

    The only variable is inflight, a function from tenants to numbers, which is 0 for everyone at the start.

    In a step a single tenant either starts a request, which needs its count to be below 2 and adds 1 to it, or finishes
    one, which needs its count to be above 0 and subtracts 1. The other tenants' counts do not change, and there is no
    shared limit.

    Every tenant's count must always be 0, 1 or 2.

LeakyBucket:
  description: |
    Write a leaky bucket that holds up to 3 packets.

    The number queue says how many packets are in the bucket, and the number dropped counts overflows. Both begin at 0.

    A packet may arrive when queue is below 3, raising queue by 1. When queue is 3 and dropped is below 3, a packet may
    be lost, raising dropped by 1. When queue is positive, a packet may leak out, lowering queue by 1. When dropped is
    positive, it may be cleared to 0. Each of these four steps leaves the other variable unchanged.

    In all states, queue and dropped are each in the range 0 to 3.

BackpressureChannel:
  description: |
    Model a channel whose sender is held back by 3 credits.

    There are two variables, both numbers: credits, initially 3, and inflight, the count of messages in transit,
    initially 0.

    Sending is possible when credits is above 0; it subtracts 1 from credits and adds 1 to inflight. Receiving is
    possible when inflight is above 0; it subtracts 1 from inflight and, in the same step, adds 1 to credits. There are
    no other steps.

    It must always hold that credits and inflight are each a whole number from 0 to 3, and that their sum is 3.

DeadlineScheduler:
  constants: N = 3
  description: |
    Specify earliest-deadline-first scheduling of the tasks 0, 1 and 2, without preemption.

    The function dl maps each task to the time left until its deadline, from 0 to 3. The set ready holds the waiting
    tasks, and running is a task or else 3 for none. Initially every dl is 3, all tasks are in ready, and running is 3.

    Steps, with everything unmentioned staying the same:
    - When running is 3, any task in ready whose dl is the smallest in ready leaves that set and becomes running.
    - While a task is running, time may tick: the dl of every task, the running one included, falls by 1, except that 0
      stays 0.
    - The running task may complete at any time: its dl goes back to 3, it rejoins ready, and running becomes 3.

    Always, running is a number from 0 to 3, ready is a set of tasks, every dl is from 0 to 3, and if a task is running
    then its dl is no greater than that of any task in ready.

ResourceLease:
  constants: N = 3
  description: |
    Processes 0, 1 and 2 borrow one resource on a lease of 2 ticks.

    The variable holder is the borrowing process, or 3 when the resource is free, and ticks is the age of the lease. At
    the start holder is 3 and ticks is 0.

    When the resource is free, any process may become the holder, with ticks set to 0. When it is held and ticks is
    below 2, ticks may increase by 1 with the holder unchanged. When it is held, the lease may end, by release if ticks
    is below 2 or by expiry if ticks is 2; either way holder becomes 3 and ticks becomes 0.

    The invariants: holder is a number from 0 to 3, ticks is a number from 0 to 2, and ticks is 0 whenever holder is 3.

BatchAdmission:
  description: |
    Model a gate that lets in at most 2 requests in each tick.

    The number this_tick counts the admissions in the current tick, and the number total counts all admissions modulo 5.
    Both are 0 at first.

    An admission needs this_tick to be below 2. It adds 1 to this_tick and 1 to total, with total wrapping from 4 to 0.
    A new tick may begin at any moment, which sets this_tick to 0 and does not change total.

    It must always be the case that this_tick is between 0 and 2 and total is between 0 and 4.

FairQueue:
  constants: N = 3
  description: |
    A link serves the flows 0, 1 and 2 in round-robin order.

    The function q maps each flow to its number of queued packets, and cursor is the flow to be served next. All the
    counts and cursor start at 0.

    There are two sorts of step:
    - Any flow with fewer than 2 packets gains one. The cursor does not move.
    - The flow at cursor loses one packet if it has any, and is just skipped if it has none. In both cases cursor moves
      on to the next flow in the same step, with 0 following 2.

    The counts of other flows are not affected. Check that cursor and every entry of q always lie between 0 and 2.

DeadlockDetector:
  constants: N = 3
  description: |
    Model a wait-for graph over the processes 0, 1 and 2 that is kept free of cycles.

    The function waitsFor maps each process to the process it waits for, or to 3 if it is not waiting. The Boolean alarm
    would report a deadlock. Initially every entry of waitsFor is 3 and alarm is FALSE. No step ever changes alarm.

    A step changes one entry of waitsFor. A process that is not waiting may start to wait for a different process,
    unless that process already waits for it, directly or through a chain of waits. A waiting process may stop at any
    time, its entry returning to 3.

    It must always hold that each entry of waitsFor is a number from 0 to 3, that following waitsFor never leads from a
    process back to itself in one or more hops, and that alarm is FALSE.
