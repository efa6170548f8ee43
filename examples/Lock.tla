---- MODULE Lock ----
EXTENDS Naturals
CONSTANT Procs
VARIABLES holds, turns

Init == holds = [p \in Procs |-> FALSE] /\ turns = 0
Take(p) == /\ \A o \in Procs : ~holds[o]
           /\ holds' = [holds EXCEPT ![p] = TRUE]
           /\ turns' = (turns + 1) % 3
Free(p) == holds[p] /\ turns # 2 /\ holds' = [holds EXCEPT ![p] = FALSE] /\ UNCHANGED turns
Next == \E p \in Procs : Take(p) \/ Free(p)

OneHolder == \A p, o \in Procs : holds[p] /\ holds[o] => p = o
====
