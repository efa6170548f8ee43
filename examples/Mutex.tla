---- MODULE Mutex ----
EXTENDS Naturals
CONSTANT Procs
VARIABLES pc, entries

Init == pc = [p \in Procs |-> "idle"] /\ entries = 0
Enter(p) == /\ \A o \in Procs : pc[o] = "idle"
            /\ pc' = [pc EXCEPT ![p] = "busy"]
            /\ entries' = (entries + 1) % 3
Exit(p) == pc[p] = "busy" /\ pc' = [pc EXCEPT ![p] = "idle"] /\ UNCHANGED entries
Next == \E p \in Procs : Enter(p) \/ Exit(p)

Exclusive == \A p, o \in Procs : p # o => pc[p] # "busy" \/ pc[o] # "busy"
====
