# Model-written descriptions of TLA-Prove's references.

TcpHandshake:
  description: |
    A client and a server open a TCP connection by exchanging three messages. The variables cState and sState are the
    client's and the server's state, and channel is the set of messages under way. At first cState is "closed", sState
    is "listen" and channel is empty.

    There are four steps, each leaving alone what it does not mention:
    - A "closed" client becomes "syn_sent" and adds "SYN" to channel.
    - A server in "listen" that finds "SYN" in channel replaces it with "SYNACK" and becomes "syn_recv".
    - A client in "syn_sent" that finds "SYNACK" replaces it with "ACK" and becomes "established".
    - A server in "syn_recv" that finds "ACK" removes it and becomes "established".

    It must always hold that cState is "closed", "syn_sent", "syn_recv" or "established", that sState is "closed",
    "listen", "syn_recv" or "established", and that channel holds nothing but "SYN", "SYNACK" and "ACK". When the server
    is "syn_recv" the client is "syn_sent" or "established". When the server is "established" so is the client. When the
    client is "established" the server is "syn_recv" or "established".

TcpClose:
  description: |
    Model the teardown of a TCP connection between an active side, whose state is aState, and a passive side, whose
    state is pState. Four Booleans say which messages are in flight: finA and ackA from the active side, finP and ackP
    from the passive one. Both sides begin "established", with all four flags FALSE.

    The active side can:
    - go from "established" to "fin_wait", setting finA;
    - go from "fin_wait" to "closing" if ackP is set, clearing it;
    - go from "closing" to "time_wait" if finP is set, clearing it and setting ackA;
    - go from "time_wait" to "closed" at any time.

    The passive side can:
    - go from "established" to "close_wait" if finA is set, clearing it and setting ackP;
    - go from "close_wait" to "last_ack", setting finP;
    - go from "last_ack" to "closed" if ackA is set, clearing it.

    A step is one of these moves and changes nothing more.

    Invariants: each side is in one of the states named for it above (five for the active side, four for the passive),
    and the flags are Booleans. If aState is "time_wait" or "closed", pState is "last_ack" or "closed". If pState is
    anything but "established", as in "last_ack", then aState is not "established" either.

AlternatingBit:
  description: |
    The alternating bit protocol carries the three numbers 0, 1 and 2, in order, over channels that can lose things.

    The sender has a bit sBit and the number sIndex that it is now sending. The receiver has the bit rBit that it
    expects and the sequence delivered of numbers that it has accepted. msgChan is a set of messages, each a pair of a
    bit followed by a number, and ackChan is a set of bits. Bits are the numbers 0 and 1. Initially sBit, sIndex and
    rBit are 0, and the sequence and both sets are empty.

    A step does one of the following and changes nothing else:
    - Send: if sIndex is below 3 and msgChan has fewer than 3 messages, add the pair of sBit and sIndex to msgChan.
    - Lose any one message from msgChan.
    - Lose any one bit from ackChan.
    - Accept a message in msgChan whose bit equals rBit: append its number to delivered, add its bit to ackChan and flip
      rBit. The message stays in msgChan.
    - Acknowledge again a message in msgChan whose bit differs from rBit: add that message's bit to ackChan. This
      message stays too.
    - Advance: if sBit is in ackChan and sIndex is below 3, remove that bit from ackChan, remove every message with that
      bit from msgChan, flip sBit and add 1 to sIndex.

    At all times sBit and rBit are 0 or 1, sIndex is between 0 and 3, every message pairs a bit with a number from 0 to
    2, and ackChan holds only bits. The length of delivered is at most 3 and at most sIndex plus 1, and each of its
    entries is one less than its position, so it is a prefix of 0, 1, 2.

StopAndWait:
  description: |
    A stop-and-wait sender transfers the numbers 0, 1 and 2 one at a time, and nothing is ever lost. Its variables are
    sBit, its current bit, and sIndex, the number being sent. The receiver's are rBit, the bit it awaits, and delivered,
    the sequence received so far. Between them are msgs, a set of pairs (bit first, number second), and acks, a set of
    bits. The three numbers start at 0 and the three collections start empty.

    While sIndex is under 3, the sender may put the pair of sBit and sIndex in msgs. If sIndex is under 3 and sBit is in
    acks, it may instead move on: it takes that bit out of acks, drops all pairs bearing that bit from msgs, flips sBit
    between 0 and 1 and increments sIndex.

    The receiver may look at any pair in msgs, which it never removes, and add the pair's bit to acks. If that bit
    equals rBit, in the same step it appends the pair's number to delivered and flips rBit. No step has any other
    effect.

    Always: sBit, rBit and all members of acks are 0 or 1; sIndex lies in 0 to 3; each pair in msgs has a bit and a
    number from 0 to 2; and delivered is a prefix of 0, 1, 2 no longer than sIndex plus 1.

SlidingWindow:
  description: |
    Four frames, numbered 0 to 3, cross a reliable ordered link under a sliding window of size 2. The numbers base (the
    window's lower edge), next (the next frame to send) and expected (the frame that the receiver wants) all start at 0.
    channel and delivered are sequences of frame numbers and start empty.
    - If next is below 4 and next minus base is below 2, the sender appends next to channel and increments next.
    - If channel is not empty and its first entry equals expected, that entry is removed and appended to delivered, and
      expected is incremented.
    - If base is below expected, base is incremented.

    Those are the only steps, and other variables keep their values in each.

    The invariant is that base, next and expected are all in 0 to 4, with base at most expected, expected at most next,
    and next at most 2 above base; channel has at most 2 entries; and delivered has exactly expected entries, which
    count up from 0 one by one.

GoBackN:
  description: |
    Specify Go-Back-N with a window of 2 and frames 0 to 3 on a lossy network. The state consists of the sender's
    counters base and next, the receiver's counter expected, the set channel of frame numbers in transit, and the
    sequence delivered. The counters begin at 0; channel and delivered begin empty.

    Possible steps, which touch only what they name:
    - New frame: when next is under 4 and exceeds base by less than 2, next is put in channel and then grows by 1.
    - Retransmission: when base is under next, all numbers from base up to but excluding next are put in channel at
      once.
    - Loss: any one frame leaves channel.
    - Delivery: when expected is in channel, it is taken out and appended to delivered, and expected grows by 1.
    - Slide: when base is under expected, base grows by 1.

    In every state the three counters range over 0 to 4 and channel contains only numbers from 0 to 3. base never passes
    expected, expected never passes next, and next minus base never passes 2. delivered lists, in increasing order,
    exactly the numbers from 0 up to but excluding expected.

SelectiveRepeat:
  description: |
    Selective repeat sends frames 0 to 3 with a window of 2 at both ends. base and next are the sender's window start
    and next unsent frame, and rbase is the receiver's window start; all three are 0 at first. acked and buffer are
    functions from the frame numbers 0 to 3 to Booleans, FALSE everywhere at first. channel, a set of frame numbers, and
    delivered, a sequence of them, are empty at first.

    Each step is one of these, with everything else unchanged:
    - With next below 4 and next minus base below 2, add next to channel and increment next.
    - Add to channel one frame that is at least base, below next and not marked in acked.
    - Drop one frame from channel.
    - Take out of channel a frame that is at least rbase and below rbase plus 2, and set it to TRUE in both buffer and
      acked.
    - With rbase below 4 and TRUE in buffer, append rbase to delivered, reset its buffer entry to FALSE and increment
      rbase.
    - With base below next and TRUE in acked, increment base.

    Check that base, next and rbase stay within 0 to 4, that acked and buffer remain Boolean functions on 0 to 3, and
    that channel holds only frames 0 to 3. Also, next is at least base and at most base plus 2, and delivered has length
    rbase, with every entry one less than its position.

Arp:
  description: |
    A host resolves IP addresses to hardware addresses with ARP. The IP addresses are "ip1", "ip2" and "ip3", and their
    true hardware addresses are "m1", "m2" and "m3" respectively.

    There are three variables. cache is a function from each IP address to a hardware address or "none". requests is a
    set of IP addresses. replies is a set of pairs, each an IP address followed by a hardware address. In the initial
    state every cache entry is "none" and both sets are empty.

    A step concerns one address or reply, and changes only what is stated:
    - Ask: an IP address whose cache entry is "none" is added to requests, even if a reply for it is pending.
    - Answer: an IP address is removed from requests, and the pair of it and its true hardware address is added to
      replies.
    - Install: a pair is removed from replies, and the cache entry of its IP address becomes its hardware address,
      whatever the entry was before.
    - Evict: a cache entry other than "none" is reset to "none".

    The following must always hold. cache maps exactly the three IP addresses, each to "none" or to that address's true
    hardware address. requests contains only the three IP addresses. Every member of replies pairs one of the three IP
    addresses with its true hardware address.

DhcpLease:
  description: |
    A DHCP server leases the addresses "a1" and "a2" to the clients "c1" and "c2". cstate maps each client to "init",
    "selecting", "requesting" or "bound". owner maps each address to a client or "none", and status maps each address to
    "free", "offered" or "leased". msgs is a set of tuples: a discovery is the pair of "discover" and a client, while an
    offer or a request is the triple of "offer" or "request", a client and an address, in that order. All clients start
    in "init", all addresses "free" with owner "none", and msgs empty.
    - A client in "init" moves to "selecting" and adds its discovery to msgs.
    - Given a discovery in msgs and any "free" address, the address becomes "offered" with that client as owner, and the
      discovery is replaced by an offer for that client and address.
    - A "selecting" client with an offer in msgs becomes "requesting", and the offer is replaced by a request for the
      same client and address.
    - Given a request in msgs whose address is "offered" and owned by its client, the address becomes "leased", the
      client becomes "bound" and the request is removed.

    Nothing else changes in a step.

    The three functions must always have the domains and ranges above. An address is "free" exactly when its owner is
    "none". Two different addresses that are both not "free" have different owners. Each "bound" client owns some
    "leased" address.

TokenRing:
  description: |
    Stations 0, 1 and 2 share a ring on which only the station with the token may transmit. holder is that station's
    number, 0 to begin with. mode is a function from stations to "idle" or "transmitting", and all begin "idle".

    Only the holder acts. If it is "idle", it can either switch its mode to "transmitting", keeping the token, or hand
    the token to the next station (0 to 1, 1 to 2, 2 to 0), leaving all modes as they are. If it is "transmitting", it
    can switch back to "idle", again keeping the token.

    Require that holder is always a station, that mode always gives each of the three stations one of the two modes, and
    that any "transmitting" station is the holder, so that no two transmit together.

HeartbeatFailureDetector:
  description: |
    A failure detector watches the nodes "n1" and "n2" and suspects one after 2 missed heartbeats. Three functions over
    the nodes make up the state: misses, a count that starts at 0; status, which starts "alive"; and fresh, a Boolean
    that starts TRUE.

    Each step picks one node and changes only the entries mentioned for it:
    - A heartbeat arrives, setting fresh to TRUE. This needs no condition, even for a suspected node.
    - If fresh is TRUE, a tick sets fresh to FALSE, misses to 0 and status to "alive".
    - If fresh is FALSE and misses is below 2, a tick adds 1 to misses.
    - If fresh is FALSE and misses is 2, status becomes "suspected".

    For both nodes, misses must always be 0, 1 or 2, status "alive" or "suspected", and fresh a Boolean; and a
    "suspected" node must have misses equal to 2.

VectorClock:
  description: |
    Processes 0 and 1 keep vector clocks. A vector is a function from the processes 0 and 1 to numbers. The variable
    clock maps each process to its vector, all zeros initially. The variable channel, initially empty, is a set of pairs
    of a sender followed by a vector.

    A process can act only while its own entry in its own vector is below 3. It then does one of three things, leaving
    the other process's vector alone:
    - A local event adds 1 to its own entry; channel stays the same.
    - A send adds 1 to its own entry and puts the pair of the process and its updated vector in channel.
    - A receive removes from channel any one pair sent by the other process. The receiver's vector becomes the entrywise
      maximum of its vector and the pair's, with 1 then added to its own entry.

    Invariants: clock gives each process a vector, every member of channel is a process paired with a vector, and all
    vector entries lie in 0 to 3. No vector, whether in clock or in channel, has an entry for a process that is greater
    than that process's own entry in its own clock.

CausalBroadcast:
  description: |
    Two processes, 0 and 1, broadcast up to 2 messages each and deliver them in causal order. A vector is a function
    from the two processes to numbers. vc maps each process to a vector, sentCount maps each process to a number, and
    channel is a set of pairs, the sender first and a vector, the tag, second. All numbers start at 0 and channel starts
    empty.

    In a step, one process does one of these, and nothing else changes:
    - Broadcast, if its sentCount is below 2. It increments its sentCount and adds a pair to channel whose tag is its
      vector with its own entry raised by 1. Its vc is not updated, so the pair may be there already.
    - Deliver a pair that it sent itself, if the tag's entry for it is greater than its own entry in its vector. The
      pair leaves channel and the tag replaces its whole vector.
    - Deliver a pair from the other process, if the tag's entry for the sender is exactly 1 more than the receiver's
      entry for the sender, and the tag's entry for the receiver is at most the receiver's own entry. The pair leaves
      channel and the receiver's entry for the sender rises by 1.

    The variables must always have the shapes above, with every count and every entry of a vector or tag in 0 to 2. In
    both vectors of vc, the entry for each process is at most that process's sentCount. In every pair in channel, the
    tag's entry for the sender is at most the sender's sentCount.

CsmaCd:
  description: |
    Stations "a" and "b" share a medium by carrier sensing with collision detection. mode maps each station to "idle",
    "sensing", "tx", "collide" or "backoff", and channel is the set of stations on the medium. Both start "idle" and
    channel starts empty.

    One station moves per step, and channel changes only where stated:
    - From "idle" it goes to "sensing".
    - From "sensing" it goes to "tx" and joins channel if channel is empty, and to "backoff" if channel is not empty.
    - From "tx" it goes to "idle" if it is alone in channel, and to "collide" if channel has at least two members;
      either way it leaves channel.
    - From "collide" it goes to "backoff".
    - From "backoff" it goes to "idle".

    The invariant says that mode gives each station one of the five modes and that channel is exactly the set of
    stations in "tx".

AtomicRegister:
  description: |
    A register is replicated on the nodes "n1", "n2" and "n3", with timestamped writes and reads that write back. The
    variable store is a function from each node to a pair: a timestamp first, then a value. The variable writeTs is the
    timestamp of the latest write begun. Initially writeTs is 0 and every node holds the pair of 0 and 0.

    There are three kinds of step, and each changes only what it names:
    - A write begins: if writeTs is below 2, it goes up by 1.
    - A node whose timestamp is below writeTs accepts a write: its pair becomes writeTs together with either value, 0 or
      1. The value is picked freely each time, so nodes may hold different values under one timestamp.
    - A read writes back: one node copies the whole pair of any other node whose timestamp is strictly greater than its
      own. The two form a majority in which the other node is the newest.

    It must always be true that writeTs is between 0 and 2, and that store maps each of the three nodes to a pair of a
    timestamp from 0 to 2 and a value 0 or 1. No node's timestamp exceeds writeTs, and a node with timestamp 0 has value
    0.

LamportClock:
  description: |
    Write Lamport's logical clocks for the processes 0 and 1, with clocks capped at 4. clock is a function from process
    to number, 0 for both at the start. channel is a set of pairs, sender then timestamp, and is empty at the start.

    A process whose clock is below 4 may add 1 to it, either as a local event that leaves channel alone, or as a send
    that also adds to channel the pair of the process and its new clock value. A process may also receive any pair in
    channel that the other process sent, provided that 1 more than the larger of its clock and the pair's timestamp is
    at most 4; its clock takes that value and the pair is removed. A step never alters the other process's clock.

    Always, both clocks are in 0 to 4, every member of channel pairs a process with a timestamp in 1 to 4, and that
    timestamp is no greater than its sender's present clock.

Snapshot:
  description: |
    A marker-based snapshot is taken of one sender and one receiver joined by an ordered channel. The numbers sLocal,
    rLocal and sentCount start at 0. The sequences of numbers channel and recChannel start empty; in channel, 0 is the
    marker. The recorded states recSender and recReceiver start at 99, which means not yet recorded.

    Steps, each changing only the variables it mentions:
    - If sLocal is below 2, the sender increments both sLocal and sentCount and appends the new sentCount to channel.
    - If channel begins with a number other than 0, the receiver removes it and adds it to rLocal. If recSender is
      recorded and recReceiver is not, the number is also appended to recChannel.
    - If recSender is 99, it takes the value of sLocal and a marker is appended to channel.
    - If channel begins with the marker and recReceiver is 99, the marker is removed and recReceiver takes the value of
      rLocal.

    What must hold: sLocal and sentCount are in 0 to 5, rLocal is in 0 to 20, and neither sequence is longer than 5.
    recSender is either 99 or a number from 0 to sLocal, and recReceiver is either 99 or a number from 0 to rLocal.

RetryWithBackoff:
  description: |
    An operation is tried at most 4 times, with a delay that doubles up to 8. The variables are attempts, starting at 0,
    delay, starting at 1, and status, starting as "running".

    Steps happen only while status is "running", and each adds 1 to attempts. The conditions refer to attempts before
    the step:
    - With attempts below 4 the try may succeed: status becomes "succeeded" and delay is kept.
    - With attempts below 3 it may fail: delay doubles, but to no more than 8, and status is kept.
    - With attempts equal to 3 it may fail for good: status becomes "given_up" and delay is kept.

    In all states attempts is in 0 to 4, delay is 1, 2, 4 or 8, and status is one of the three strings. "succeeded"
    implies at least 1 attempt, and "given_up" implies exactly 4.

OrderedMulticast:
  description: |
    A sequencer numbers up to 3 messages, and the receivers "r1" and "r2" deliver them in that order. seq is the last
    number given out, broadcast is the sequence of numbers given out, and delivered is a function from each receiver to
    how many messages it has delivered. The start has seq 0, broadcast empty and both counts 0.

    When seq is below 3, the sequencer can increment it and append the new value to broadcast. When a receiver's count
    is below seq, that count can go up by 1. Neither step changes anything further.

    The invariant: seq is in 0 to 3; broadcast has length seq and each entry equals its position; and delivered maps
    each receiver to a number from 0 to seq.

CircuitBreaker:
  description: |
    A circuit breaker trips after 2 failures in a row and recovers through a probe. Its state is cbState, initially
    "closed", the count failures, initially 0, and the Boolean probeInFlight, initially FALSE.
    - While "closed", a success resets failures to 0.
    - While "closed" with failures below 2, a failure increments failures, except that if the count would reach 2,
      cbState becomes "open" and failures becomes 0 instead.
    - While "open", a timeout makes it "half_open" with failures 0.
    - While "half_open" with no probe in flight, probeInFlight becomes TRUE.
    - While "half_open" with a probe in flight, the probe ends: probeInFlight becomes FALSE, failures becomes 0 and
      cbState becomes either "closed" or "open".

    Anything not mentioned in a step is unchanged.

    cbState must always be one of those three strings and probeInFlight a Boolean that is TRUE only in "half_open".
    failures must be 0 or 1 when "closed", and 0 in the other two states.
