# Model-written descriptions of TLA-Prove's references.

BoundedQueue:
  constants: K = 3  Vals = {v1, v2, v3}
  description: |
    A first-in, first-out queue holds at most 3 items drawn from the values "v1", "v2" and "v3". Its one variable,
    queue, is a sequence that is empty at the start.

    A step either appends any one value to the end, which needs the length to be below 3, or removes the first item,
    which needs the queue not to be empty. The same value may be queued more than once.

    queue must always be a sequence of those values with length 0 to 3.

BoundedStack:
  constants: K = 3  Vals = {v1, v2, v3}
  description: |
    Model a stack of capacity 3 over the values "v1", "v2" and "v3". The state is the single sequence stack, with the
    top at its end, and it begins empty.

    Pushing appends any of the values, repeats included, provided there are fewer than 3 entries. Popping removes the
    last entry, provided there is one. There are no other steps.

    The invariant is that stack is a sequence with at most 3 entries, each one of the three values.

RingBuffer:
  constants: K = 3
  description: |
    A ring buffer of 3 slots is described by its indices only, without contents. head is the slot to read next, tail the
    slot to write next and size the number of slots in use. All three are numbers and start at 0.
    - Produce, when size is below 3: tail advances by 1 modulo 3 and size grows by 1; head stays.
    - Consume, when size is above 0: head advances by 1 modulo 3 and size shrinks by 1; tail stays.

    At all times head and tail are in 0 to 2, size is in 0 to 3, and tail minus head is congruent to size modulo 3.

PriorityQueue:
  constants: K = 3
  description: |
    A priority queue has the levels 1, 2 and 3, of which 3 is the most urgent, and keeps up to 3 items at each. The only
    variable is counts, a function from each level to the number of items there, 0 everywhere initially.

    A push chooses any level whose count is below 3 and adds 1 to it. A pop, possible when some count is positive,
    subtracts 1 from the count of the highest-numbered level that has a positive count. The other levels are untouched.

    counts must always map the three levels to numbers from 0 to 3.

DoubleEndedQueue:
  constants: K = 3  Vals = {v1, v2, v3}
  description: |
    Specify a double-ended queue with room for 3 entries. It is one variable, deque, a sequence over "v1", "v2" and "v3"
    that starts out empty.

    While it has fewer than 3 entries, any value, even one already present, can be added at the front or at the back.
    While it has at least one, the first entry or the last entry can be removed. Each step is a single such addition or
    removal.

    In every state deque must be a sequence of the three values, no longer than 3.

HashSetBounded:
  constants: K = 3  Universe = {e1, e2, e3}
  description: |
    A hash set of capacity 3 stores elements out of "e1", "e2" and "e3". Hashing is left out: the whole state is the set
    contents, which is initially empty.

    One step inserts any one element, allowed while contents has fewer than 3 members. The other removes any one element
    that is present.

    contents must always be a subset of the three elements, with a size from 0 to 3.

LruCache:
  constants: K = 3  Keys = {k1, k2, k3}
  description: |
    A least-recently-used cache with 3 places works on the keys "k1", "k2" and "k3". The single variable order is the
    sequence of cached keys, from least to most recently used, and starts empty.

    Every step uses one key:
    - If the key is in order, it is taken from its place and put at the end, the others keeping their relative order.
    - If it is absent and order has fewer than 3 entries, it is appended.
    - If it is absent and order has 3 entries, the first is dropped and the key is appended.

    The invariant: order is a sequence of at most 3 of the keys, without duplicates.

FifoCache:
  constants: K = 3  Keys = {k1, k2, k3}
  description: |
    A cache of size 3 evicts in order of arrival. Its keys are "k1", "k2" and "k3", and its only variable, cache, is the
    sequence of the keys held, oldest first. Nothing is held at first.

    A key that is not held can be inserted at the end; if there are already 3 entries, the first is dropped in the same
    step. A key that is held can be removed from wherever it stands, and the rest close up in the same order. No other
    step exists.

    cache must always be a sequence of distinct keys, of length 3 or less.

BloomFilter:
  constants: Universe = {e1, e2, e3}
  description: |
    A small Bloom filter has the bit positions 1, 2 and 3 and takes the elements "e1", "e2" and "e3". Its two hash
    functions are constant: every element hashes to position 1 under the first and to position 2 under the second.

    The variable bits is the set of positions that are switched on, and the variable inserted is the set of elements
    added so far. Both start empty.

    The only step that changes the state inserts one element that is not yet in inserted: the element is added to
    inserted, and both 1 and 2 are added to bits. Nothing is ever removed.

    It must always hold that bits is a subset of the positions 1 to 3, that inserted is a subset of the three elements,
    and that there are no false negatives: if any element is in inserted, both 1 and 2 are in bits.

UnionFind:
  constants: Universe = {e1, e2, e3}
  description: |
    A union-find structure over "e1", "e2" and "e3" keeps its trees completely flat. The one variable, parent, is a
    function from each element to the element that represents its class. At first each element is its own parent.

    A step takes any two elements, in either order, whose parents differ, and merges their classes: every element whose
    parent is the first one's parent gets the second one's parent instead. All other elements keep theirs.

    parent must always be a function from the three elements to the three elements, and the parent of any element must
    be its own parent.

BinaryHeap:
  constants: K = 3  MaxElem = 3
  description: |
    A min-heap of capacity 3 holds distinct numbers from 1 to 3. The tree layout is not modelled: the only variable,
    heap, is simply the set of numbers stored, and it is empty initially.

    There are two kinds of step:
    - Insert: if heap has fewer than 3 members, add any one number from 1 to 3 that is not in it.
    - Extract: if heap is not empty, remove its smallest member.

    heap must always be a subset of the numbers 1 to 3, with at most 3 members.

CircularBuffer:
  constants: K = 3  MaxOps = 3
  description: |
    A circular buffer of capacity 3 is tracked by two counters that never wrap: tail, the number of items written, and
    head, the number read. Both begin at 0, and at most 3 items are ever written.

    The producer increments tail if tail is below 3 and tail minus head is below 3. The consumer increments head if head
    is below tail. Each leaves the other's counter alone.

    Require that both counters are always whole numbers from 0 to 3, that head is at most tail, and that they differ by
    at most 3.

ConsistentHashRing:
  constants: RingSize = 3  NumNodes = 3  NumKeys = 3
  description: |
    Nodes 1, 2 and 3 fail and recover on a consistent-hashing ring with the positions 0, 1 and 2. The sole variable is
    alive, the set of working nodes, which at first has all three.

    In one step, a node in alive is removed, provided that alive has more than one member, or a node outside alive is
    added back.

    A node sits at its number modulo 3, and each of the keys 1, 2 and 3 sits at twice its number modulo 3. A key's
    owner, which is not stored, is the live node with the lowest position at or after the key's, or, failing that, the
    live node with the lowest position of all.

    alive must always be a nonempty subset of the three nodes, and every key's owner must be in it.

Trie:
  constants: K = 3
  description: |
    A trie is treated as the set of words stored in it, up to 3 of them. A word is a sequence of exactly two letters,
    each "a" or "b", so four words exist. The single variable inserted is a set of such sequences, empty to begin with.

    The only step adds one word that is not yet in inserted, and needs inserted to have fewer than 3 members. Words are
    never deleted.

    The invariant is that inserted contains only those two-letter words, and no more than 3 of them.

LinkedListBounded:
  constants: K = 3  Vals = {v1, v2, v3}
  description: |
    A singly linked list of up to 3 nodes carries the values "v1", "v2" and "v3", possibly repeated. Represent it by one
    variable, list, the sequence of its values from the front, initially empty.
    - If list is shorter than 3, any value can be inserted at the front.
    - Any value that occurs in list can be deleted. Only its first occurrence, the one nearest the front, is removed,
      and the other entries keep their order.

    list must at all times be a sequence of those values whose length is at most 3.

KvStore:
  constants: Keys = {k1, k2, k3}  Vals = {v1, v2, v3}
  description: |
    A key-value store has the keys "k1", "k2" and "k3" and the values "v1", "v2" and "v3". Its one variable, store, is a
    function on all three keys, in which "NONE" marks a key without a value. Every key starts at "NONE".

    A put sets any one key to any value, overwriting what was there. A delete sets one key that has a value back to
    "NONE". Either way the other keys are unaffected.

    store must always map each of the three keys to one of the three values or to "NONE".

VersionedKv:
  constants: Keys = {k1, k2, k3}  MaxVersion = 3
  description: |
    A versioned store allows 3 writes to each of the keys "k1", "k2" and "k3". There are two variables, versions and
    store, both functions from keys to numbers and both 0 for every key initially.

    The only step is a write to one key whose version is below 3. That key's entry in versions goes up by 1, and its
    entry in store is set to the new version number. Other keys keep both their entries.

    Both functions must always map the three keys into 0 to 3, and they must agree on every key.

Multiset:
  constants: K = 3  Universe = {e1, e2, e3}
  description: |
    Describe a bag that can hold up to 3 copies of each of "e1", "e2" and "e3". The variable counts, the only one, is a
    function from each of these elements to its number of copies, and is 0 for all of them at the start.

    Each step changes the count of a single element: up by 1 if it is below 3, or down by 1 if it is above 0.

    The invariant is that counts is a function from the three elements to the numbers 0 to 3.

SkipListAbstract:
  constants: K = 3  Universe = {e1, e2, e3}
  description: |
    A skip list is seen from outside, with no levels or links, as a set of at most 3 members taken from "e1", "e2" and
    "e3". That set is the variable elements, and there is no other. It starts empty.

    An insertion adds one absent member, if elements has fewer than 3. A deletion takes out any one present member.
    These are all the steps.

    elements must never contain anything but those three, nor have more than 3 members.

BloomCounter:
  constants: Universe = {e1, e2, e3}  MaxInserts = 3
  description: |
    A counting Bloom filter has the cells 1, 2 and 3 and allows 3 outstanding insertions. Its elements, "e1", "e2" and
    "e3", all hash to the same two cells, 1 and 2, and the state does not record which elements were inserted.

    The variable counters is a function from the cells 1 to 3 to numbers, and the variable totalInserts is a number. All
    these numbers start at 0.
    - An insertion is possible when totalInserts and the counters of cells 1 and 2 are all below 3. It adds 1 to each of
      these three numbers.
    - A deletion is possible when the same three numbers are all above 0. It subtracts 1 from each.

    There are no other steps, and cell 3 never changes.

    It must always hold that counters maps each of the three cells to a number from 0 to 3, and that totalInserts is
    from 0 to 3.
