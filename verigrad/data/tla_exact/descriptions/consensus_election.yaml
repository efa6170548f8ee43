# Model-written descriptions of TLA-Prove's references.

BullyElection:
  description: |
    Processes 1, 2 and 3 elect a leader in the style of the bully algorithm, without messages or failures. The variable
    state is a function from each process to "follower", "candidate" or "leader". The variable leader is the number of
    the elected process, or 0 if there is none. Initially every process is a "follower" and leader is 0.

    In each step one process changes its own state, and leader changes only where stated:
    - While leader is 0, a "follower" becomes a "candidate".
    - A "candidate" other than process 3 is pre-empted and goes back to "follower". This can happen at any time,
      whatever the states of the higher processes and whether or not there is a leader.
    - While leader is 0, a "candidate" for which every higher-numbered process is a "follower" takes the state "leader",
      and the variable leader becomes its number. Process 3 has nobody above it to wait for.
    - A process in state "leader" resigns: it becomes a "follower" and leader returns to 0.

    It must always hold that state maps the three processes to those three strings and that leader is in 0 to 3. At most
    one process has the state "leader", and if the variable leader is not 0, the process that it names has that state.

ChangRoberts:
  description: |
    The Chang-Roberts election runs on a ring in which 1 sends to 2, 2 to 3 and 3 to 1. msgs is a set of records with
    two fields: dest, the process addressed, and val, a candidate's number. leader is a process, or 0 for none.
    Initially leader is 0 and msgs has three records, one per process, with that process as val and its successor as
    dest.

    Steps:
    - With leader 0, a message whose val is greater than its dest is replaced by one with the same val, addressed to the
      successor of that dest.
    - A message is discarded if its val is less than its dest, or if leader is not 0.
    - With leader 0, a message whose val equals its dest is removed and leader becomes that number.
    - With leader not 0 and msgs empty, both variables return to their initial values.

    The first two steps keep leader as it is.

    Every message must always be such a record with both fields in 1 to 3, and leader must be either 0 or the highest
    process, 3.

HirschbergSinclair:
  description: |
    This is a very abstract Hirschberg-Sinclair election among processes 1, 2 and 3. phase is a function from each
    process to a number, and leader is a process number or 0. Everything starts at 0.

    While leader is 0, two things can happen. A process whose phase is below 2, and strictly greater than the phase of
    every higher-numbered process, can add 1 to its phase; for process 3 only the limit of 2 matters. Or a process at
    phase 2, with all the others below 2, can be recorded in leader. Neither step changes anything else. When leader is
    not 0, a reset sets it and all phases to 0.

    The invariants are that phase maps each process into 0 to 2, and that leader is 0 or else the greatest process, 3.

RingElection:
  description: |
    A token goes round the ring 1, 2, 3 and back to 1, collecting the largest process number. The variable token is a
    record with the numeric fields holder, maxSeen and hops; the blank token has all three at 0. The variable leader is
    a number. At the start holder and maxSeen are 1, hops is 0 and leader is 0.
    - Pass, when holder is not 0, hops is below 3 and leader is 0: holder becomes the next process on the ring, maxSeen
      becomes the larger of itself and the new holder, and hops goes up by 1. leader is kept.
    - Elect, when holder is not 0, hops is at least 2, maxSeen is 3 and leader is 0: leader becomes 3 and the token
      becomes blank.
    - Reset, when leader is not 0 and the token is blank: the starting state is restored.

    token must always be a record of exactly those fields, each in 0 to 3, and leader must be 0 or 3.

TwoPhaseCommit:
  description: |
    A coordinator runs two-phase commit, over and over, with the participants 1, 2 and 3. Two functions on the
    participants give their state, pState ("working", "voted", "commit" or "abort"), and their vote, pVote ("none",
    "yes" or "no"). The coordinator has cState ("init" or "decided") and cDecision ("none", "commit" or "abort"). Each
    starts at the first value in its list.
    - A "working" participant votes "yes" or "no" and becomes "voted". It may do so even after the decision.
    - In "init", if all votes are "yes", the coordinator becomes "decided" with cDecision "commit".
    - In "init", if some vote is "no", it becomes "decided" with cDecision "abort", without waiting for the other votes.
    - Once it is "decided", a "voted" participant copies cDecision into its pState.
    - Once it is "decided" and every pState is "commit" or "abort", everything goes back to the start.

    No step changes more than is said.

    The variables must always keep to the values listed. Every participant whose pState is "commit" or "abort" must
    match cDecision, so that no two of them disagree.

ThreePhaseCommit:
  description: |
    Specify three-phase commit without failures for participants 1, 2 and 3. pState maps each participant to "working",
    "voted", "precommit", "commit" or "abort", and pVote maps each to "none", "yes" or "no". The coordinator's cPhase is
    "init", "ready", "precommit" or "done", and its cDecision is "none", "commit" or "abort". Initially all participants
    are "working" with vote "none", cPhase is "init" and cDecision is "none".

    A single participant can:
    - if "working", set its vote to "yes" or "no" and become "voted";
    - if "voted" while cPhase is "precommit", become "precommit";
    - if neither "commit" nor "abort" while cPhase is "done", take cDecision as its state.

    The coordinator can move cPhase:
    - from "init" to "ready" when no vote is "none";
    - from "ready" to "precommit" when all votes are "yes";
    - from "ready" to "done", deciding "abort", when some vote is "no";
    - from "precommit" to "done", deciding "commit", when all participants are "precommit".

    These steps change nothing else. Finally, when cPhase is "done" and each participant is "commit" or "abort", one
    step restores the initial state.

    Invariants: all four variables have the types given, and any participant in "commit" or "abort" agrees with
    cDecision, and hence with every other such participant.

FloodingConsensus:
  description: |
    Nodes 1, 2 and 3 agree on a value by 2 rounds of flooding, with at most one crash. known maps each node to a set of
    numbers, at first just its own number. alive maps each node to a Boolean, at first TRUE. decision maps each node to
    a number, at first 0 for undecided. The number round starts at 0.
    - Flood: if round is below 2 and nobody has decided, round goes up by 1 and every live node's set becomes, all at
      once, the union of the live nodes' sets. A crashed node's set is kept.
    - Decide: if round is 2, one live, undecided node sets its decision to the least member of its set.
    - Crash: if all nodes are alive, any one becomes not alive. This can occur in any round, even after it has decided.
    - Reset: if round is 2 and every live node has decided, all four variables go back to the start.

    Whatever a step does not mention stays the same.

    For each node, known must always be a subset of 1 to 3, alive a Boolean and decision in 0 to 3; round must be in 0
    to 2. Any two live nodes that have decided must have the same decision.

PaxosSingleDecree:
  description: |
    A simplified single-decree Paxos has acceptors 1, 2 and 3, ballots 1 and 2, and values "v1" and "v2". The variable
    chosen starts as "none". The variable msgs starts empty and is a set of records of three forms: kind "prepare" with
    a field bal, the ballot; kind "promise" with the fields acc, the acceptor, and bal; and kind "accept" with the
    fields acc, bal and val, the value. In each, kind is itself a field.

    Three steps add one record to msgs and keep chosen, and are possible whether or not a value is chosen:
    - A prepare for any ballot that has none yet.
    - An acceptor's promise for a ballot that has a prepare, if that acceptor has no promise for the same or a higher
      ballot.
    - An acceptor's accept of a value in a ballot, if it has a promise for that very ballot and no accept in it, and
      every accept already in msgs has this same value. A promise for a higher ballot does not prevent it.

    When chosen is "none" and at least two acceptors have accepted the same value in the same ballot, chosen can become
    that value, with msgs kept. When chosen is not "none", a reset can empty msgs and set chosen to "none".

    chosen must always be "none", "v1" or "v2". If it is a value, there must not be two acceptors that each have an
    accept, in either ballot, for the other value.

FastPaxos:
  description: |
    Acceptors 1 to 4 choose between "v1" and "v2" in a fast round, falling back to a classic round on a collision.
    accepted is a function from each acceptor to a value or "none", chosen is a value or "none", and round is "fast" or
    "classic". The start has "none" everywhere and round "fast".

    While chosen is "none" and round is "fast":
    - an acceptor at "none" can accept either value;
    - a value accepted by at least 3 acceptors can become chosen;
    - if both values have been accepted by someone, round can become "classic".

    While chosen is "none" and round is "classic", any value that some acceptor holds can become chosen, and in the same
    step all four acceptors are set to it. These steps change nothing further. Once chosen is a value, the only step is
    a return to the starting state.

    The variables must always have the types above, and whenever chosen is a value, at least 3 acceptors must hold it.

GossipDissemination:
  description: |
    A rumour spreads among nodes 1, 2 and 3. infected is a function from nodes to Booleans, TRUE at first for node 1
    only, and history is a number, 1 at first.

    In a gossip step, one uninfected node hears from some infected node and becomes infected, the others being
    unchanged, and history is set to the number of nodes infected after the step. When all three are infected, a reset
    step brings back the initial state.

    Always: infected gives a Boolean for each of the three nodes; at least one node is infected; and history is in 1 to
    3 and at most 1 more than the number of infected nodes.

QuorumWrite:
  description: |
    One of the values "a" and "b" is written to a quorum, meaning at least 2, of the replicas 1, 2 and 3. store maps
    each replica to a value or "none", and chosen is a value or "none". All are "none" initially.
    - While chosen is "none", a replica holding "none" stores a value, provided that no replica holds the other value.
    - While chosen is "none", a value held by a quorum becomes chosen.
    - When chosen is a value, it and all the replicas are reset to "none".

    The first step keeps chosen and the other replicas, and the second keeps store.

    Besides those two types, it must always hold that if chosen is a value, every quorum includes a replica that stores
    it.

VotingMajority:
  description: |
    Voters 1, 2 and 3 pick one of the candidates "A" and "B" by majority. The function ballot gives each voter's choice,
    and winner gives the result; each of these is "none" at the start.

    As long as winner is "none", a voter whose ballot is "none" may set it to either candidate, or a candidate with at
    least 2 ballots may be declared winner, even if one voter has not voted. Each of these changes only that one thing.
    After a winner is declared, the only step clears winner and all ballots to "none".

    Every ballot, and winner, must always be "A", "B" or "none", and a declared winner must have at least 2 ballots.

ViewChange:
  description: |
    Replicas 1, 2 and 3 change from view 1 to view 2 by collecting votes. There are three functions. vcMsgs maps each of
    the views 1 and 2 to the set of replicas that asked for it, initially empty. currentView maps each replica to a
    view, initially 1. primary maps each view to a replica or to 0, initially 0.
    - A replica picks a view higher than its current one, whose vcMsgs set it is not in. It joins that set and makes the
      view its currentView.
    - A view whose set has at least 2 replicas and whose primary is 0 is installed: its primary becomes the replica with
      the same number as the view.
    - If some view has a nonzero primary, all three functions can be reset to their initial values.

    Other entries do not change in the first two steps.

    The functions must always have the domains and ranges described, and each view's primary must be 0 or the view's own
    number.

RaftElection:
  description: |
    Model Raft's leader election for servers 1, 2 and 3 and terms 1 and 2. Four functions on servers hold each one's
    state ("follower", "candidate" or "leader"), currentTerm (a term), votedFor (a server, or 0) and votesGranted (a set
    of servers). A fifth function, leader, maps each term to a server or 0. Initially all servers are followers in term
    1 with votedFor 0 and no votes, and leader is 0 for both terms.
    - A follower whose term is below 2 becomes a candidate, increments its term, sets votedFor to itself and sets
      votesGranted to just itself.
    - A server votes for a different server that is a candidate, if its own term is lower than the candidate's, or is
      equal and its votedFor is 0. The voter adopts the candidate's term, sets votedFor to the candidate and becomes a
      follower, and it is added to the candidate's votesGranted.
    - A candidate with at least 2 servers in votesGranted, whose term has 0 in leader, takes the state "leader" and is
      recorded in leader for that term.
    - If some server is in state "leader", or all three are candidates, the whole state can be reset to the initial one.

    Nothing else changes in a step.

    All five functions must always be of the stated types, and no two different servers may be in state "leader" with
    the same currentTerm.

ByzantineQuorum:
  description: |
    Four replicas, numbered 1 to 4, commit one of the values "x" and "y" by a quorum of 3. Replicas 1, 2 and 3 are
    honest, and replica 4 is Byzantine.

    The variable acks is a function from all four replicas to a value or "none"; the entry of replica 4 is present but
    never changes. The variable byz is what the Byzantine replica currently claims, and chosen is the committed value;
    each is a value or "none". Initially everything is "none".

    Each step is one of the following and changes nothing else:
    - An honest replica whose entry is "none" sets it to a value, provided that no honest replica has acknowledged the
      other value.
    - byz is set to either value. This is possible at any time, even after a commit.
    - If chosen is "none" and all three honest replicas have acknowledged the same value, chosen becomes that value. byz
      plays no part in this.
    - If chosen is not "none", a reset puts all of acks, byz and chosen back to "none".

    It must always hold that acks maps each of the four replicas to "x", "y" or "none", that byz and chosen are each one
    of these three strings, and that when chosen is not "none", all three honest replicas have acknowledged exactly that
    value.

AtomicCommit:
  description: |
    Participants 1, 2 and 3 solve atomic commitment with no coordinator, each seeing all the votes. There are two
    variables, both functions on the participants: vote, with the values "none", "yes" and "no", and decision, with the
    values "none", "commit" and "abort". All entries of both start as "none".

    The first three kinds of step change one entry and nothing else:
    - A participant whose vote is "none" sets it to "yes" or "no".
    - A participant whose decision is "none" sets it to "commit", if all three votes are "yes".
    - A participant whose decision is "none" sets it to "abort", if all three have voted and at least one vote is "no".
    - When all three have decided, a reset returns every vote and every decision to "none".

    In every state both functions must be defined on exactly the three participants, with only the values listed for
    them, and any two decisions other than "none" must be equal.

CoordinatorRecovery:
  description: |
    In this commit protocol for participants 1, 2 and 3, a backup coordinator takes over if the primary crashes. The
    variables, with their possible values and the initial one first, are:
    - pState, a function on participants: "working", "voted", "commit", "abort";
    - pVote, a function on participants: "none", "yes", "no";
    - primary: "alive", "crashed";
    - backup: "standby", "active";
    - decision: "none", "commit", "abort".

    A "working" participant can vote "yes" or "no", becoming "voted". The primary can crash at any time while "alive".
    Once it is "crashed", a "standby" backup can become "active". If decision is "none", all three have voted, and
    either the primary is "alive" or the backup is "active", decision can be set: to "commit" if all votes are "yes",
    and to "abort" otherwise. When there is a decision, a "voted" participant can copy it into its pState. Each of these
    is a separate step that changes nothing more. When there is a decision and every pState is "commit" or "abort", one
    step resets all five variables.

    The variables must always stay within the listed values, and any pState of "commit" or "abort" must equal decision.

Dolev:
  description: |
    A signed broadcast in the manner of Dolev and Strong has nodes 1, 2 and 3, with node 1 as the sender, and the values
    "v0" and "v1". sigs maps each value to the set of nodes that signed it, accepted maps each node to a value or
    "none", and round is a number. We begin in round 0 with no signatures and all nodes at "none".
    - In round 0, the sender picks one value that has no signatures: its set becomes just node 1, and round becomes 1.
    - In round 1, a node adds itself to the signers of a value that has at least one signature but not this node's.
    - In round 1, round can become 2 at any time.
    - In round 2, a node at "none" accepts a value that has at least 2 signers, if the other value has fewer than 2.
    - In round 2, the initial state can be restored at any time.

    Steps have no effects beyond these.

    Check that sigs always maps both values to sets of nodes, accepted maps the three nodes to a value or "none", and
    round is in 0 to 2, and that no two nodes have accepted different values.

EpochLeader:
  description: |
    Nodes 1, 2 and 3 claim leadership of the epochs 1, 2 and 3. epoch is a function from nodes to epochs, 1 for all at
    first. leader is a function from epochs to a node or 0, and is 0 for all at first. maxSeen is the highest epoch so
    far, 1 at first.

    Only a node whose epoch equals maxSeen can act. If maxSeen is below 3, it can raise both its own epoch and maxSeen
    by 1. If its epoch's leader is 0, it can instead record itself as that epoch's leader. Everything else stays put in
    these steps. When maxSeen is 3 and at least one epoch has a leader, the system may be reset to its initial state.

    Invariants: epoch maps every node into 1 to 3, leader maps every epoch into 0 to 3, and maxSeen is in 1 to 3. A node
    recorded as the leader of an epoch has itself reached at least that epoch.

WitnessReplication:
  description: |
    A log of up to 2 entries is replicated on three replicas named "primary", "backup" and "witness". The variable log
    is a function from these names to the number of entries that each has, and committed is the number of entries
    committed. All start at 0.

    Four steps each add 1 to a single number:
    - the count of "primary", if it is below 2;
    - the count of "backup", if it is below the primary's;
    - the count of "witness", if it is below the primary's;
    - committed, if it is below the primary's count and at least two replicas have a count greater than committed.

    A fifth step, possible when committed is 2, sets all four numbers to 0.

    Each replica's count and committed must always be in 0 to 2, and when committed is positive, at least two replicas
    must have a count of committed or more.
