# Model-written descriptions of TLA-Prove's references.

MesiCache:
  constants: Cores = {c1, c2, c3}
  description: |
    The cores "c1", "c2" and "c3" keep one cache line coherent with the MESI protocol. The only variable, state, is a
    function from each core to "M", "E", "S" or "I", and every core starts in "I".

    One core acts in each step:
    - From "I" it reads. It becomes "E" if all other cores are "I", and "S" otherwise. Any other core in "M" or "E"
      drops to "S", and the rest are unchanged.
    - From "I" or "S" it writes. It becomes "M" and all other cores become "I".
    - From "E" it becomes "M" silently, with no effect on the others.
    - From any state but "I" it evicts the line and becomes "I", with no effect on the others.

    state must always give each core one of the four letters, and whenever a core is in "M" or "E", both other cores
    must be in "I".

MsiCache:
  constants: Cores = {c1, c2, c3}
  description: |
    Specify MSI coherence for a single line cached by "c1", "c2" and "c3". There is one variable, state, mapping each
    core to "M" (modified), "S" (shared) or "I" (invalid). All are invalid to begin with.

    An invalid core can read: it becomes shared, a modified core, if there is one, becomes shared too, and the others
    stay as they are. A core that is not modified can write: it becomes modified and both others become invalid. A core
    that is not invalid can evict, becoming invalid and affecting no other.

    The invariant is that each core is in one of the three states, and that if any core is modified the other two are
    invalid, so there is at most one writer.

WriteBuffer:
  constants: K = 3  MaxIssue = 3
  description: |
    A processor issues at most 3 writes through a first-in, first-out buffer of size 3, each write being an amount, 0 or
    1, to add to memory. buffer is the sequence of waiting amounts, initially empty. memory, retired and issued are
    numbers, initially 0.
    - Issue: when buffer has fewer than 3 entries and issued is below 3, append 0 or 1 to buffer and increment issued.
    - Commit: when buffer is not empty, remove its first entry and add that amount to both memory and retired.

    The other variables are unchanged in each.

    At all times buffer is a sequence of at most 3 zeros and ones, the three numbers are each in 0 to 3, and memory
    equals retired.

StoreBufferTSO:
  constants: K = 3  MaxIssue = 3
  description: |
    Under total store order, the stores numbered 1, 2 and 3 pass through a store buffer of size 3 and reach memory in
    order. sb is the sequence of buffered store numbers and mem is the sequence of those that have reached memory; both
    start empty. nextSeq, the number of the next store, starts at 1.

    If sb has fewer than 3 entries and nextSeq is at most 3, a step can append nextSeq to sb and increment nextSeq,
    leaving mem alone. If sb is not empty, a step can move its first entry to the end of mem, leaving nextSeq alone.

    It must always hold that nextSeq is in 1 to 4, that sb and mem are strictly increasing sequences of numbers from 1
    to 3, and that sb has at most 3 entries. When neither is empty, the last entry of mem is less than the first of sb.

TlbShootdown:
  constants: Cores = {c1, c2, c3}
  description: |
    A single TLB shootdown invalidates a mapping on the cores "c1", "c2" and "c3". tlbValid is a function from cores to
    Booleans, all TRUE at first. requested and completed are Booleans, both FALSE at first, and acked is a set of cores,
    empty at first.

    Every step needs completed to be FALSE, and changes only what is listed:
    - If requested is FALSE, it becomes TRUE.
    - If requested is TRUE, a core not in acked sets its tlbValid to FALSE and joins acked.
    - If requested is TRUE and acked has all three cores, completed becomes TRUE.

    The variables must always have these types. Each core in acked must have tlbValid FALSE, and once completed is TRUE,
    so must every core.

MemoryFence:
  constants: Threads = {t1, t2, t3}  MaxIssue = 3
  description: |
    The threads "t1", "t2" and "t3" each issue up to 3 stores through a private buffer with 2 places. Three functions on
    threads form the state: sb gives a sequence in which each pending store is the number 1, fenced gives a Boolean and
    issued gives a count. Initially each thread has an empty sequence, fenced TRUE and a count of 0.

    A step affects the entries of one thread only. If its buffer has fewer than 2 entries and its count is below 3, it
    can append a 1, set fenced to FALSE and increment the count. If its buffer is not empty, it can remove the first
    entry, setting fenced to TRUE if the buffer is now empty and to FALSE if not, and keeping the count.

    For every thread, always: sb is a sequence of at most 2 ones, issued is in 0 to 3, and fenced is a Boolean that is
    TRUE only if the buffer is empty.

PageReplacementClock:
  constants: K = 3  Pages = 3
  description: |
    The clock algorithm places pages 1, 2 and 3 in frames 0, 1 and 2. frame is a function from each frame number to its
    page, or to 0 if it is empty. ref is a function from each frame number to a reference bit, the number 0 or 1. hand
    is a frame number. All of these are 0 at the start.

    Each step is an access to one page, and changes only what is stated:
    - If the page is in a frame, that frame's bit is set to 1.
    - If it is in none and some frame is empty, it goes into the lowest-numbered empty frame, whose bit is set to 1. The
      hand does not move.
    - If it is in none and no frame is empty, look at the frame under the hand. If its bit is 0, the page replaces the
      one there and the bit becomes 1; otherwise the bit is just cleared. In both cases hand advances by 1 modulo 3.

    Invariants: frame maps the three frames into 0 to 3, ref maps them to 0 or 1, hand is in 0 to 2, and no page
    occupies two frames.

PageReplacementLru:
  constants: K = 3  Pages = 3
  description: |
    A memory of 3 frames holds pages numbered 1 to 3 under least-recently-used replacement. Its state is one sequence,
    resident, which lists the pages in memory with the most recently used last. It is initially empty.

    A step accesses any page, which always ends up last in resident. On a hit, the page is first removed from its old
    position, and the other pages keep their order. On a miss with fewer than 3 pages resident, nothing is removed. On a
    miss with 3 resident, the first is removed.

    resident must always be a sequence of page numbers from 1 to 3, with no repeats and at most 3 entries.

Numa:
  constants: Sockets = {s1, s2, s3}  MaxIssue = 3
  description: |
    The sockets "s1", "s2" and "s3" each hold a copy of one memory word, and a write on one reaches the others later.
    mem maps each socket to its copy, pending maps each socket to the value on its way there, with 0 for none, and
    issued counts the writes. All are 0 initially.
    - Write: if issued is below 3 and the two other sockets have nothing pending, a socket writes 1 or 2. Its own copy
      takes the value and its own pending entry becomes 0, whatever it was. Both other sockets get the value as their
      pending entry, with their copies unchanged, and issued goes up by 1.
    - Propagate: one socket with a nonzero pending entry moves that value into its copy and sets the entry to 0. Nothing
      else changes.

    Every entry of mem and pending must always be in 0 to 2, and issued in 0 to 3. Whenever nothing is pending anywhere,
    the three copies must be equal.

DmaTransfer:
  constants: Slots = 3  MaxIssue = 3
  description: |
    A DMA engine performs up to 3 copies between the memory slots 1, 2 and 3. memory is a function from slots to
    numbers, all 0 at first. desc is a record with the fields src, dst and v, all 0 at first. state begins as "idle",
    the Boolean interrupt as FALSE and the count issued as 0.
    - When "idle" with issued below 3, any source slot and any destination slot, possibly the same, are chosen. desc
      gets them as src and dst, with the source's present content as v. state becomes "running", interrupt FALSE, and
      issued goes up by 1.
    - When "running", the slot dst receives v, state becomes "done" and interrupt becomes TRUE.
    - When "done", state returns to "idle" and interrupt to FALSE. desc is not cleared.

    Variables not named in a step are unchanged.

    Always: each slot's content and the field v are in 0 to 2; src, dst and issued are in 0 to 3; state is one of the
    three strings; and interrupt is a Boolean that is TRUE exactly when state is "done". In "done", dst is a slot whose
    content equals v.

RefCountGc:
  constants: NumObjects = 3  MaxRefs = 3
  description: |
    Objects 1, 2 and 3 are managed by reference counting, and object 1 is a root that always keeps a reference. rc is a
    function from objects to counts, starting at 1 for the root and 0 for the others. freed is a function from objects
    to Booleans, all starting FALSE.

    A step picks one object that is not freed and changes a single entry. It increments the object's count, if that is
    below 3; or decrements it, if it is above 1 for the root or above 0 for another object; or marks the object freed,
    if its count is 0.

    Each object's count must always be in 0 to 3 and its freed entry a Boolean. The root must never be freed, and a
    freed object must have a count of 0.

MarkSweepGc:
  constants: NumObjects = 3
  description: |
    A mark-and-sweep collector works on a fixed chain in which object 3 points to 2 and 2 points to 1. rootEdge is the
    object that the root points to, so the reachable objects are those from 1 up to rootEdge. marked and freed are sets
    of objects, and phase is a string. Initially rootEdge is 3, both sets are empty and phase is "idle".
    - In "idle", marking sets marked to exactly the reachable objects and phase to "sweep".
    - In "sweep", all objects outside marked are added to freed and phase returns to "idle". marked is kept.
    - In "idle" with rootEdge above 1, rootEdge decreases by 1 and marked is emptied.

    Nothing else changes in these steps.

    It must always hold that marked and freed are subsets of 1 to 3, rootEdge is in 1 to 3, and phase is "idle", "sweep"
    or "mark", though no step produces the last. No reachable object is in freed, and in "sweep" every reachable object
    is in marked.

TricolorGc:
  constants: NumObjects = 3
  description: |
    Tricolour marking traces three objects, where the root, 3, points to 2, 2 points to 1 and 1 points to nothing. The
    single variable color is a function from the objects to "white", "gray" or "black". The root starts "gray" and the
    other two "white".

    The only step scans a "gray" object: it turns "black", and the object that it points to, if there is one and it is
    "white", turns "gray" at the same time. Other colours stay.

    In every state each object has one of the three colours, no "black" object points to a "white" one, and if no object
    is "gray" then none is "white".

CopyingGc:
  constants: NumObjects = 3
  description: |
    A two-space copying collector runs a single collection over the objects 1, 2 and 3, which do not point to one
    another. Three variables are sets of objects: fromSpace, toSpace and rooted. The fourth, phase, is "mutate", "copy"
    or "done". Initially fromSpace and rooted both hold all three objects, toSpace is empty and phase is "mutate".

    The steps, each leaving the other variables unchanged, are:
    - In "mutate", any one object is removed from rooted. It stays in fromSpace, and rooted may become empty.
    - In "mutate", at any time, phase becomes "copy".
    - In "copy", all in one step, toSpace becomes the set of objects that are in both rooted and fromSpace, fromSpace
      becomes empty and phase becomes "done".

    Nothing changes after "done".

    It must always hold that the three sets contain only the objects 1 to 3, that phase is one of the three strings, and
    that fromSpace and toSpace have no object in common. When phase is "done", fromSpace is empty and every object in
    rooted is in toSpace.

PerCpuCache:
  constants: Cpus = {c1, c2, c3}  TotalObjects = 3  CacheCap = 3  Batch = 3
  description: |
    An allocator with 3 objects gives each of the CPUs "c1", "c2" and "c3" a cache of capacity 3, filled from and
    drained to a global pool in batches of 3. Only counts are tracked: cache is a function from CPUs to numbers, all 0
    initially; pool starts at 3; and inuse starts at 0.

    In a step, one CPU moves objects between two of the counts and leaves the rest alone:
    - 3 from pool to its cache, if its cache is at 0 and pool has at least 3;
    - 3 from its cache to pool, if its cache is at 3;
    - 1 from its cache to inuse, if its cache is positive;
    - 1 from inuse to its cache, if inuse is positive and its cache is below 3, no matter which CPU allocated it.

    Each CPU's cache, pool and inuse must always be in 0 to 3, and these five numbers must sum to 3.

ArenaAllocator:
  constants: ArenaSize = 3  MaxAllocSize = 3
  description: |
    A bump allocator hands out space from an arena of 3 units and can only free everything at once. It has two numeric
    variables, both 0 at the start: ptr, the number of units used, and allocCount, the number of allocations since the
    last reset.

    There are two kinds of step:
    - Allocate: choose a size of 1, 2 or 3 such that ptr plus the size is at most 3. ptr grows by the size and
      allocCount grows by 1.
    - Reset: at any time, ptr and allocCount both become 0.

    It must always hold that ptr is between 0 and 3, that allocCount is a natural number, and that ptr is positive
    whenever allocCount is.

FreeList:
  constants: NumBlocks = 3
  description: |
    A fixed-size allocator manages the blocks 1, 2 and 3 with two sets of block numbers, freeBlocks and usedBlocks. At
    the start all three blocks are free and none is used.

    Allocation moves any one block from freeBlocks to usedBlocks, and release moves any one block from usedBlocks back
    to freeBlocks. There is no order among the free blocks, and there are no other steps.

    The two sets must always partition the blocks: they share no member and together hold exactly 1, 2 and 3, so their
    sizes add up to 3.

BuddyAllocator:
  description: |
    A two-level buddy allocator hands out its memory either whole, as the large block, or as two halves numbered 0 and
    1. The variable large is "free", "used" or "split". The variable small is a function from the numbers 0 and 1 to
    "free" or "used". Initially large and both halves are "free".

    The possible steps, none of which changes anything else, are:
    - Allocate the large block: large goes from "free" to "used".
    - Release it: large goes from "used" to "free".
    - Split it: large goes from "free" to "split", with both halves "free".
    - Coalesce: if large is "split" and both halves are "free", large becomes "free".
    - Allocate a half: while large is "split", one "free" half becomes "used".
    - Release a half: while large is "split", one "used" half becomes "free".

    The two variables must always have the types given above. A half may be "used" only while large is "split"; in
    particular, both halves are "free" whenever large is "used".

WriteThroughCache:
  constants: MaxVal = 3
  description: |
    A write-through cache holds a copy of one memory word whose values run from 0 to 3. mem is the word, cached is the
    copy and the Boolean valid says whether the copy is usable. They start as 0, 0 and FALSE.

    When valid is FALSE, a load can copy mem into cached and set valid to TRUE, keeping mem. At any time, a write can
    set both mem and cached to the same value, any of 0 to 3, and valid to TRUE. When valid is TRUE, an eviction can set
    it to FALSE, keeping both numbers.

    mem and cached must always be in 0 to 3 and valid a Boolean, and whenever valid is TRUE, cached must equal mem.

DirectoryCoherence:
  constants: Caches = {c1, c2, c3}
  description: |
    A directory keeps one line coherent across the caches "c1", "c2" and "c3". It records sharers, a set of caches, and
    owner, a cache or "none". The function state maps each cache to "I", "S" or "M". Initially there are no sharers,
    owner is "none" and every cache is "I".
    - If owner is "none", a cache in "I" becomes "S" and joins sharers.
    - If another cache is the owner, a cache in "I" reads from it: both become "S", sharers becomes exactly those two,
      and owner becomes "none".
    - A cache not in "M" becomes "M" and the owner; all other caches become "I" and sharers is emptied.
    - A cache in "S" becomes "I" and leaves sharers.
    - The owner, in "M", becomes "I", and owner becomes "none".

    A step changes only what it mentions.

    The variables must always have the types above, and sharers must be exactly the caches in "S". If owner is "none",
    no cache is in "M". Otherwise the owner is the one and only cache in "M", and no cache is in "S".
