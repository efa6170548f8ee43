# Model-written descriptions of TLA-Prove's references.
ReadWriteLockTxn:
  constants: Txns = {t1, t2, t3}
  description: |
    The transactions "t1", "t2" and "t3" take shared and exclusive locks on a single item.

    The variables sLocks and xLocks are the sets of transactions that have the shared and the exclusive lock. Both are
    empty at the start.

    Each step changes one of the two sets:
    - While xLocks is empty, a transaction not yet in sLocks may join sLocks.
    - While both sets are empty, any transaction may become the sole member of xLocks.
    - A member of sLocks may leave it.
    - The member of xLocks may release it, leaving xLocks empty.

    Always, both are sets of transactions, xLocks has at most one member, and at least one of the two sets is empty, so
    that no transaction is in both.

OptimisticConcurrency:
  constants: NumTxns = 3  NumKeys = 3  MaxVersion = 3
  description: |
    Model optimistic concurrency control with transactions 1 to 3, keys 1 to 3 and version numbers 0 to 3.

    The function version maps keys to version numbers. The function txState maps transactions to "running", "committed"
    or "aborted". Both readSet and commitVer map each transaction to a function from keys to version numbers. Initially
    every transaction is "running" and every version number in all three is 0.

    Only a "running" transaction can act, in one of three ways that change nothing else:
    - It reads one key, copying that key's current version into its readSet.
    - It commits, provided that its readSet agrees with version on every key. It picks any set of keys, possibly empty,
      and the version of each of those that is below 3 rises by 1. Its commitVer becomes the whole new version function,
      and it becomes "committed".
    - It becomes "aborted", with no further condition.

    The invariants are the types and ranges above, and that for each "committed" transaction and each key, its commitVer
    is at least its readSet.

MvccSnapshot:
  constants: Txns = {t1, t2, t3}  MaxVersion = 3
  description: |
    Specify snapshot isolation on one multiversion item, for the transactions "t1", "t2" and "t3".

    The current version, curVer, is a number from 0 to 3. The functions snap and commitVer give each transaction a
    number from 0 to 3, and the function txState gives it one of "idle", "active", "committed" and "aborted". All the
    numbers start at 0 and all transactions start "idle".

    In a step one transaction does one of these, and the rest of the state is kept:
    - If "idle", it copies curVer to its snap and becomes "active".
    - If "active", with its snap equal to curVer and curVer below 3, it commits a write: curVer rises by 1, its
      commitVer becomes that new value and it becomes "committed".
    - If "active", it may always commit as a reader: its commitVer becomes its snap and it becomes "committed".
    - If "active", with its snap different from curVer, it becomes "aborted".

    Every variable must always have its stated type, and no transaction's snap or commitVer may ever exceed curVer.

TwoPhaseLockingDeadlock:
  constants: Txns = {t1, t2, t3}
  description: |
    Transactions "t1", "t2" and "t3" lock the resources "R1" and "R2", and may end up waiting for each other.

    The function holds maps each resource to a transaction or "none". The function waits maps each transaction to the
    transaction it waits for, or "none". Every entry of both starts as "none".

    The steps, which have no other effect:
    - A transaction whose waits is "none" takes a resource whose holds is "none".
    - A transaction whose waits is "none" picks a resource held by a different transaction and sets its waits to that
      holder. Cycles are allowed.
    - A transaction that holds at least one resource, even if it is itself waiting, releases all that it holds at once.
      Those resources become "none", and so does the waits of everyone who was waiting for it. Its own waits is kept.

    It always holds that the two functions have the types above, that any transaction being waited for holds some
    resource, and that no transaction waits for itself.

WriteAheadLog:
  constants: MaxLog = 3
  description: |
    Model a write-ahead log of at most 3 records that are applied in order.

    The variable log is a sequence of numbers, initially empty, and applied is the count of records applied, initially
    0.

    If log has fewer than 3 entries, a step may append the number that is one more than its length. If applied is less
    than the length of log, a step may add 1 to applied. Each leaves the other variable unchanged.

    The invariants are that log is a sequence of at most 3 numbers from 1 to 3, each equal to its own position, and that
    applied is a number from 0 to 3 that does not exceed the length of log.

IdempotentWrite:
  constants: Reqs = {r1, r2, r3}
  description: |
    A server applies each of the requests "r1", "r2" and "r3" only once, however often it is delivered.

    The state consists of two sets of requests, inFlight and processed, both empty at first, and a number counter, at
    first 0.

    Sending adds any request to inFlight and changes nothing else. Processing takes a request that is in inFlight but
    not in processed, adds it to processed and adds 1 to counter; the request stays in inFlight. Nothing is ever removed
    from either set.

    Require at all times that both sets contain only those requests, that processed is contained in inFlight, and that
    counter is a number from 0 to 3 equal to the size of processed.

DistributedLock:
  constants: Clients = {c1, c2, c3}  MaxTime = 3  LeaseLen = 3
  description: |
    Model a lock that is granted on a lease of 3 time units to the clients "c1", "c2" and "c3", under a clock that stops
    at 3.

    The variable holder is a client or "none", and expiry and now are numbers. Initially holder is "none" and both
    numbers are 0.

    There are three kinds of step, and each leaves the variables that it does not mention unchanged:
    - When holder is "none", or now is at least expiry, any client, the present holder included, may acquire the lock.
      It becomes the holder, and expiry becomes now plus 3.
    - When a client is the holder and now is less than expiry, it may renew, which sets expiry to now plus 3.
    - When now is below 3, it may advance by 1.

    The lock is never released, and a lapsed lease does not clear holder.

    It must always hold that holder is a client or "none", that expiry is a number from 0 to 6, that now is a number
    from 0 to 3, and that whenever holder is a client, expiry is at least 3 and therefore positive.

Saga:
  constants: NumSteps = 3
  description: |
    Describe a saga of 3 steps that compensates for its work if it fails part of the way through.

    The numbers done and undone range from 0 to 3 and start at 0; despite its name, undone counts the steps still to be
    compensated. The variable status is "forward", "compensating", "completed" or "rolled_back", and starts as
    "forward".

    While status is "forward":
    - if done is below 3, it may rise by 1;
    - if done is 3, status may become "completed";
    - if done is 1 or 2, the saga may fail, which sets status to "compensating" and undone to the value of done.

    While status is "compensating", undone falls by 1 if it is positive, and if it is 0 then status becomes
    "rolled_back". No step changes anything besides what is said, so done is never lowered.

    Invariants: the types above; undone is at most done; undone is 0 when status is "forward", "completed" or
    "rolled_back"; and done is 3 when status is "completed".

TransferAtomic:
  constants: NumAccounts = 3  NumTxns = 3  MaxAmount = 3
  description: |
    Three one-off transactions, numbered 1 to 3, move money among three accounts, also numbered 1 to 3.

    The function balance gives each account's amount, initially 3. The function txStatus maps each transaction to
    "pending", "committed" or "aborted", and is initially "pending" for all.

    A step settles any one "pending" transaction. Either it becomes "committed" and, in that same step, exactly 1 unit
    moves from any account that has at least 1 to any different account; or it becomes "aborted" and no balance changes.
    Other transactions and accounts are untouched.

    Always, balance maps the accounts to numbers from 0 to 9, txStatus has the type given, and the balances total 9.

OutboxPattern:
  constants: Msgs = {m1, m2, m3}
  description: |
    Model the transactional outbox for the messages "m1", "m2" and "m3".

    The variables dbRows, outbox and published are sets of messages, and all start empty.

    One kind of step writes a message that is not in dbRows, adding it to dbRows and to outbox together. The other kind
    takes a message that is in outbox but not in published and adds it to published, leaving it in outbox too. Neither
    changes anything else.

    In every state the three sets contain only these messages, outbox is equal to dbRows, and everything in published is
    also in outbox.

IdempotencyKey:
  constants: Keys = {k1, k2, k3}
  description: |
    A service remembers its response for each of the idempotency keys "k1", "k2" and "k3".

    The functions cache and observed map each key to a number from 0 to 3, where 0 means no response yet. The counter
    sideEffects is a number from 0 to 3. Everything is 0 initially.

    The only step that changes anything is the first call with a key, which is possible when its cache is 0. It adds 1
    to sideEffects and stores that new value as both the cache and the observed entry of the key. The entries of other
    keys stay the same.

    These must always hold: the variables have the types and ranges above; sideEffects equals the number of keys whose
    cache is not 0; and each key's observed is either 0 or equal to its cache.

OptimisticLockVersion:
  constants: Writers = {w1, w2, w3}  MaxVersion = 3
  description: |
    The writers "w1", "w2" and "w3" each try once to update a row that is protected by a version number.

    The variable version is a number from 0 to 3. The function snap maps writers to numbers from 0 to 3, and the
    function status maps them to "idle", "reading", "committed" or "aborted". At the start version and each snap are 0
    and each writer is "idle".

    An "idle" writer may copy version into its snap and become "reading". A "reading" writer whose snap equals version
    may, if version is below 3, add 1 to version and become "committed". A "reading" writer whose snap differs from
    version may become "aborted". Each of these is one step, in which nothing else changes.

    Besides the types above, it must always be true that no snap is greater than version, and that the snap of a
    "committed" writer is strictly less than version.

LeaderLease:
  constants: Nodes = {n1, n2, n3}  MaxTime = 3  LeaseLen = 3
  description: |
    Specify leadership by lease among the nodes "n1", "n2" and "n3".

    The variable leader is a node or "none", leaseEnd is a number from 0 to 6, and the clock now is a number from 0 to
    3. They start as "none", 0 and 0.

    Two kinds of step exist:
    - An election, allowed when leader is "none" or now has reached or passed leaseEnd, makes any node the leader,
      possibly the same one again, and sets leaseEnd to now plus 3. The clock does not move.
    - A tick, allowed when now is below 3, adds 1 to now and changes nothing else.

    The invariants are the types and ranges above; that leaseEnd is at least 3 when there is a leader; and that leaseEnd
    is at most now when leader is "none".

SerializableSnapshot:
  constants: Txns = {t1, t2, t3}
  description: |
    Model how serializable snapshot isolation aborts pivots, with transactions "t1", "t2" and "t3".

    The function txState maps each transaction to "running", "committed" or "aborted". The functions rwOut and rwIn map
    each transaction to a set of transactions. All begin "running", with all sets empty. A transaction is a pivot if its
    rwIn and its rwOut are both nonempty.

    A step does one of the following and nothing more:
    - It records a conflict from one "running" transaction to a different "running" one: the second is added to the
      rwOut of the first, and the first is added to the rwIn of the second.
    - A "running" transaction that is not a pivot becomes "committed".
    - A "running" transaction that is a pivot becomes "aborted".

    The three functions must always have the types described, and no "committed" transaction may be a pivot.

FencingToken:
  constants: Clients = {c1, c2, c3}  MaxToken = 3
  description: |
    A lock service issues the fencing tokens 1 to 3 to the clients "c1", "c2" and "c3", and a store refuses writes with
    stale tokens.

    Variables:
    - nextToken, a number from 1 to 4, initially 1.
    - held, a function from clients to numbers from 0 to 3, where 0 means no token; initially 0 for every client.
    - lastAccepted, a number from 0 to 3, initially 0.
    - accepted, a set of numbers from 1 to 3, initially empty.

    Steps, which change only what they mention:
    - While nextToken is at most 3, any client, even one that already has a token, may be issued one: its held becomes
      nextToken, and nextToken goes up by 1. Other clients keep their tokens.
    - A client whose held is not 0 and is at least lastAccepted may write: its token is added to accepted and becomes
      lastAccepted. The client keeps the token.

    It must always hold that each variable has the type and range listed, and that lastAccepted is the largest member of
    accepted, or 0 if accepted is empty, so that no accepted token exceeds it.

ReplicatedLog:
  constants: Replicas = {r1, r2, r3}  MaxLog = 3
  description: |
    Model majority commitment of a log on the replicas "r1", "r2" and "r3", tracking only lengths.

    The function logLen maps each replica to a number from 0 to 3, and committed is a number from 0 to 3. All are 0 at
    the start.

    In one kind of step, any one replica whose logLen is below 3 has it increased by 1, whether by appending or by
    copying; there is no distinguished leader. In the other kind, committed jumps to any larger number, up to 3, such
    that at least two replicas have a logLen of that number or more. A step changes nothing besides that one value.

    The invariant comprises the types above and the fact that at least two replicas have a logLen no smaller than
    committed.

QueuedRequests:
  constants: MaxQueue = 3
  description: |
    Up to 3 numbered requests pass through a queue and are committed in order of arrival.

    The variables enq, queue and committed are sequences of numbers from 1 to 3, all initially empty; enq is the history
    of every arrival.

    When enq is shorter than 3, a request may arrive: the number one greater than the length of enq is appended to both
    enq and queue, and committed is unchanged. When queue is not empty, its first element may be removed and appended to
    committed, and enq is unchanged.

    At all times the three variables must be sequences of numbers from 1 to 3, enq must have at most 3 elements, and
    committed followed by queue must be exactly enq.

SplitBrain:
  constants: Replicas = {r1, r2, r3}
  description: |
    Specify how a witness keeps the replicas "r1", "r2" and "r3" from having two writers.

    The variable writer is a replica or "none", and witnessSeen is the set of replicas in contact with the witness. At
    first writer is "none" and the set is empty.

    Every step changes only one of the variables:
    - If witnessSeen is empty, any one replica may enter it.
    - A replica in witnessSeen that is not the writer may leave it.
    - If writer is "none" and witnessSeen has exactly one member, that replica may become the writer.
    - The writer may step down, making writer "none".

    Always, the variables have the types above, and whenever writer is a replica, it is in witnessSeen and is its only
    member.

ChainReplication:
  constants: MaxLog = 3
  description: |
    Model chain replication over three nodes, with at most 3 writes.

    The variables head, middle and tail are plain numbers that say how many writes each node has stored. All three start
    at 0.

    Each step adds 1 to exactly one of them and leaves the other two unchanged:
    - head, for a client's write, when it is below 3;
    - middle, when it is less than head;
    - tail, when it is less than middle.

    It must always hold that each of the three is a whole number from 0 to 3, that tail is at most middle, and that
    middle is at most head.

QuorumRead:
  constants: Replicas = {r1, r2, r3}  MaxVersion = 3
  description: |
    Describe quorum writes and read repair on the replicas "r1", "r2" and "r3". A quorum is any set of two or three of
    them.

    The single variable ver maps each replica to a version number, and is 0 everywhere initially.

    A write picks a quorum and any version from 1 to 3 that is strictly greater than the ver of every member, and gives
    all the members that version. A read repair picks a quorum and gives all its members the highest ver found among
    them. In both steps, a replica outside the quorum keeps its version.

    The invariant is that ver is a function from the replicas to the numbers 0 to 3, and that any two quorums have a
    replica in common.
