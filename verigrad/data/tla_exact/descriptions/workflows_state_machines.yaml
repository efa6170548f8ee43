# Model-written descriptions of TLA-Prove's references.
OrderLifecycle:
  description: |
    Model the life of one shop order.

    Its status is "created", "paid", "shipped", "delivered" or "cancelled", and starts as "created". Three Booleans,
    ever_paid, ever_shipped and ever_cancelled, record its history and start FALSE.

    The steps change status as follows, and touch no Boolean other than the one named:
    - "created" to "paid", setting ever_paid to TRUE;
    - "paid" to "shipped", setting ever_shipped to TRUE;
    - "shipped" to "delivered";
    - "created" or "paid" to "cancelled", setting ever_cancelled to TRUE.

    Always, the variables have these types, a "delivered" order has both ever_paid and ever_shipped TRUE, and a
    "cancelled" order has ever_shipped FALSE.

PaymentStateMachine:
  description: |
    Specify the stages of a card payment.

    The variable status is one of "pending", "authorized", "captured", "voided" and "refunded". The variables
    ever_authorized, ever_captured and ever_voided are Booleans. The payment begins "pending", with all three FALSE.

    A "pending" payment can become "authorized", which makes ever_authorized TRUE. An "authorized" one can become
    "captured", which makes ever_captured TRUE, or "voided", which makes ever_voided TRUE. A "captured" one can become
    "refunded". There are no other steps and no other effects.

    In addition to the types, these must always hold: ever_captured is TRUE if status is "refunded"; ever_captured is
    FALSE if status is "voided"; and ever_authorized is TRUE if status is "captured" or "refunded".

OAuth2Flow:
  description: |
    Describe one run of the OAuth 2 authorization code flow.

    The variable phase starts as "start", and the Booleans ever_consented, ever_code and ever_token start FALSE. Each
    step moves phase on, and changes a Boolean only where that is said:
    - From "start" the user may refuse, leading to "denied".
    - From "start" the user may agree, leading to "consented" with ever_consented TRUE.
    - From "consented" it goes to "code_issued", with ever_code TRUE.
    - From "code_issued" it goes to "token_issued", with ever_token TRUE.
    - From "token_issued" it goes to "resource_access".

    The invariants say that phase is one of these six strings and the other variables are Booleans, that all three
    Booleans are TRUE in "resource_access", and that ever_token is FALSE in "denied".

JwtSession:
  constants: MaxTime = 3
  description: |
    Model a session token that lasts 2 time units, under a clock that runs up to 3.

    The variable status is "none", "active", "expired" or "revoked"; expiry is a number from 0 to 8; now is a number
    from 0 to 3; and ever_issued and ever_revoked are Booleans. Initially status is "none", the numbers are 0 and the
    Booleans are FALSE.

    These are the steps, and they leave all else as it is:
    - Issue: when status is "none", it becomes "active", expiry becomes now plus 2, and ever_issued becomes TRUE.
    - Refresh: when status is "active" and now is less than expiry, expiry becomes now plus 2.
    - Tick: in any status, when now is below 3, it rises by 1. If status is "active" and the new time is at least
      expiry, status becomes "expired" in the same step.
    - Revoke: when status is "active", it becomes "revoked" and ever_revoked becomes TRUE.

    The types and ranges above must always hold. So must this: an "active" token has ever_issued TRUE, ever_revoked
    FALSE and now less than expiry, and a "revoked" token has ever_issued TRUE.

EmailVerification:
  constants: MaxTime = 3
  description: |
    An email address is verified by a single-use code that is valid for a short time.

    The variable status is "unverified", "code_sent", "verified" or "expired". The variables now and code_sent_at are
    numbers from 0 to 3, and code_used and ever_code are Booleans. At the start status is "unverified", both numbers are
    0 and both Booleans are FALSE.

    A step is one of the following, and changes nothing that is not mentioned:
    - If status is "unverified", the code is sent: status becomes "code_sent", code_sent_at becomes now, and ever_code
      becomes TRUE.
    - If status is "code_sent", code_used is FALSE and now is at most code_sent_at plus 1, then status becomes
      "verified" and code_used becomes TRUE.
    - If status is "code_sent" and now is greater than code_sent_at plus 1, status becomes "expired".
    - If now is below 3, it increases by 1. This can happen in every status, and never changes status itself.

    It must always hold that the variables have the types and ranges given; that "verified" implies that both ever_code
    and code_used are TRUE; that code_used being TRUE implies that ever_code is; and that "expired" implies that
    ever_code is TRUE.

PasswordReset:
  constants: MaxTime = 3
  description: |
    Write a password reset that relies on one short-lived token.

    There are five variables. The first, status, is one of "idle", "token_issued", "reset_done" and "expired", and is
    "idle" at first. The times issued_at and now run from 0 to 3 and are 0 at first. The Booleans token_used and
    ever_issued are FALSE at first.

    The clock now may advance by 1 whenever it is below 3, regardless of status. From "idle", a token may be issued,
    making status "token_issued", issued_at equal to now and ever_issued TRUE. From "token_issued", if token_used is
    FALSE and no more than 1 time unit has passed since issued_at, the token may be used, making status "reset_done" and
    token_used TRUE. From "token_issued", if more than 1 unit has passed, status may become "expired". Each is a
    separate step with no further effect.

    Check always that the variables are within their types, that token_used is TRUE in "reset_done", and that
    ever_issued is TRUE whenever token_used is TRUE or status is "reset_done" or "expired".

TwoFactorAuth:
  description: |
    Model a login that checks two factors in turn.

    The state is phase, one of "none", "factor1_ok", "factor2_ok", "granted" and "denied", together with the Booleans
    ever_factor1 and ever_factor2. It begins in "none" with both FALSE.

    In "none", the first check either passes, giving "factor1_ok" and setting ever_factor1 to TRUE, or fails, giving
    "denied". In "factor1_ok", the second check either passes, giving "factor2_ok" and setting ever_factor2 to TRUE, or
    fails, giving "denied". From "factor2_ok" the next step gives "granted". The Booleans change in no other way, and
    "granted" and "denied" are final.

    Invariants: the three variables have the types above, both Booleans are TRUE in "granted", and ever_factor1 is TRUE
    in "factor2_ok".

RefundFlow:
  constants: Original = 3
  description: |
    A payment of 3 units is captured and then refunded one unit at a time.

    The variable status is "pending", "captured", "partially_refunded" or "fully_refunded"; refunded_total is a number
    from 0 to 3; ever_captured is a Boolean. They start as "pending", 0 and FALSE.

    Two steps are possible, each with only the stated effects:
    - From "pending", status becomes "captured" and ever_captured becomes TRUE.
    - From "captured" or "partially_refunded", if refunded_total is below 3, it grows by 1. At the same time status
      becomes "fully_refunded" if the new total is 3, and "partially_refunded" otherwise.

    The variables must always stay in their types and ranges, and ever_captured must be TRUE whenever refunded_total is
    positive or status is "partially_refunded" or "fully_refunded".

TicketLifecycle:
  constants: MaxReopens = 3
  description: |
    Specify a support ticket that can be reopened up to 3 times.

    Its variables are status, which is "open", "in_progress", "resolved" or "closed"; reopens, a number from 0 to 3; and
    the Booleans ever_in_progress and ever_resolved. A new ticket is "open", with reopens 0 and both Booleans FALSE.

    The ticket goes round a cycle, one step at a time:
    - "open" to "in_progress", which sets ever_in_progress to TRUE;
    - "in_progress" to "resolved", which sets ever_resolved to TRUE;
    - "resolved" to "closed";
    - "closed" to "open", only if reopens is below 3, which adds 1 to reopens.

    Nothing else changes; in particular, reopening does not clear the Booleans. It must always be so that the types and
    the range above are respected, that a "resolved" ticket has ever_in_progress TRUE, and that a "closed" ticket has
    both Booleans TRUE.

MergeRequest:
  constants: NumReviewers = 3  RequiredApprovals = 3
  description: |
    Model a merge request that needs approval from all 3 of its reviewers.

    The variable status ranges over "draft", "ready", "approved", "merged" and "closed". The number approver_count
    ranges from 0 to 3, and ever_ready is a Boolean. Initially they are "draft", 0 and FALSE.

    The steps below change only what they name.
    - A "draft" becomes "ready", and ever_ready becomes TRUE.
    - While "ready" with approver_count below 3, the count rises by 1. If it thereby reaches 3, status becomes
      "approved" in that step; if not, it stays "ready".
    - When "approved" with a count of at least 3, the request becomes "merged".
    - When "draft" or "ready", it becomes "closed", keeping its count.

    Always, each variable is within its range, approver_count is at least 3 in "approved" and in "merged", and
    ever_ready is TRUE in "merged".

ContentModeration:
  description: |
    A post must pass an automatic review and then a human review before it is published.

    The variable status is one of "submitted", "auto_review", "human_review", "approved", "rejected" and "published".
    There are also three Boolean variables: ever_auto_passed, ever_human_passed and published. The post starts as
    "submitted" with all three FALSE.

    Each step changes status, and changes a Boolean only as stated:
    - From "submitted" to "auto_review".
    - From "auto_review" to "human_review", setting ever_auto_passed to TRUE.
    - From "human_review" to "approved", setting ever_human_passed to TRUE.
    - From either "auto_review" or "human_review" to "rejected".
    - From "approved" to "published", setting the variable published to TRUE.

    Nothing follows "rejected" or "published".

    It must always hold that the variables have the types above; that if the variable published is TRUE, so are
    ever_auto_passed and ever_human_passed; that if status is "published", the variable published is TRUE; and that if
    status is "approved", ever_auto_passed and ever_human_passed are both TRUE.

JobScheduling:
  constants: MaxRetries = 3
  description: |
    Describe a background job that is retried at most 3 times.

    The job's status is "queued", "running", "succeeded" or "failed_terminal". The number retries lies from 0 to 3, and
    ever_run is a Boolean. It starts "queued", with retries 0 and ever_run FALSE.

    A "queued" job may start, becoming "running" and setting ever_run to TRUE. A "running" job may become "succeeded".
    It may also fail: if retries is below 3, it returns to "queued" and retries goes up by 1, while if retries is 3, it
    becomes "failed_terminal". These steps alter nothing else.

    The invariants are the types and range above, that ever_run is TRUE for a "succeeded" job, and that a
    "failed_terminal" job has ever_run TRUE and retries equal to 3.

DocumentApproval:
  constants: NumApprovers = 3
  description: |
    Model a document that is published once it has collected 3 signatures.

    The variable status is "draft", "circulating", "published" or "withdrawn". The variable signatures is a count from 0
    to 3, and ever_drafted is a Boolean. Initially status is "draft", signatures is 0, and ever_drafted is TRUE; no step
    changes ever_drafted.

    The steps are:
    - A "draft" is submitted and becomes "circulating", with signatures unchanged.
    - A "circulating" document with fewer than 3 signatures gains one. If that makes 3, status becomes "published" in
      the same step; otherwise it remains "circulating".
    - A "draft" or "circulating" document becomes "withdrawn", keeping its signatures.

    In every state the variables must have the types and range above, a "published" document must have exactly 3
    signatures and ever_drafted TRUE, and a "draft" must have 0 signatures.

Onboarding:
  description: |
    A new user goes through four onboarding stages in a fixed order.

    The variable phase begins as "start". The Booleans ever_signup, ever_email, ever_profile and ever_terms begin FALSE.
    Each of the four steps advances phase by one stage and sets exactly one Boolean to TRUE, leaving the others alone:
    - from "start" to "signed_up", with ever_signup;
    - then to "email_verified", with ever_email;
    - then to "profile_done", with ever_profile;
    - and last to "terms_accepted", with ever_terms.

    Always, phase is one of those five strings and the other four variables are Booleans. In "email_verified",
    ever_signup and ever_email must be TRUE; in "profile_done", those two and ever_profile; and in "terms_accepted", all
    four.

ShoppingCart:
  constants: MaxItems = 3
  description: |
    Specify a shopping cart with room for 3 items.

    The variables are status, one of "shopping", "checked_out" and "abandoned"; items, a count from 0 to 3; ever_added,
    a Boolean; and order_count, which is 0 or 1. The cart starts in "shopping", with both numbers 0 and ever_added
    FALSE.

    All steps require status to be "shopping", and they change only the following:
    - With items below 3, add 1 to items and set ever_added to TRUE.
    - With items above 0, subtract 1 from items.
    - With items above 0, set status to "checked_out" and add 1 to order_count. The items stay in the cart.
    - With any number of items, set status to "abandoned". The items stay here too.

    It must always hold that the variables have those types and ranges, that order_count is 1 exactly when status is
    "checked_out", and that ever_added is TRUE when status is "checked_out".

ReservationSystem:
  constants: Seats = {s1, s2, s3}
  description: |
    Model bookings for the seats "s1", "s2" and "s3".

    The variables booked and ever_booked are both functions from seats to Booleans, FALSE everywhere at the start.

    A step concerns one seat and leaves the others as they are. If the seat's booked is FALSE, it can be reserved, which
    sets both its booked and its ever_booked to TRUE. If its booked is TRUE, it can be cancelled, which sets its booked
    to FALSE and keeps its ever_booked. A cancelled seat can be reserved again.

    The invariant is that both variables are functions from the seats to Booleans, and that any seat whose booked is
    TRUE has ever_booked TRUE as well.

WorkflowEngine:
  description: |
    Write the smallest of workflows, a single task that is activated and then finished.

    The variable state is "pending", "active" or "done", and ever_active and ever_done are Booleans. At first state is
    "pending" and both are FALSE.

    One step takes state from "pending" to "active" and makes ever_active TRUE. The other takes it from "active" to
    "done" and makes ever_done TRUE. Neither changes the remaining Boolean.

    Along with these types, it always holds that both Booleans are FALSE in "pending", that ever_active is TRUE in
    "active", and that both are TRUE in "done".

FsmTrafficLight:
  constants: MaxTicks = 3
  description: |
    Model a traffic light that changes 3 times and then stops.

    The variables color and prev_color are each "red", "green" or "yellow", and ticks is a number from 0 to 3. Both
    colours start as "red", and ticks starts at 0.

    A step is possible only while ticks is below 3. It saves the old color in prev_color, adds 1 to ticks, and moves
    color from "red" to "green", from "green" to "yellow", or from "yellow" to "red".

    The variables must always have the types above. When color is "yellow", prev_color must be "green"; when color is
    "green", prev_color must be "red", so the two are never both "green".

FsmDoor:
  constants: MaxCycles = 3
  description: |
    An automatic door opens and closes up to 3 times.

    Both state and prev_state take the values "closed", "opening", "open" and "closing", and both are "closed"
    initially. The counter cycles runs from 0 to 3 and is 0 initially.

    Every step copies the old state into prev_state and then moves state in one of these ways:
    - from "closed" to "opening", only if cycles is below 3;
    - from "opening" to "open";
    - from "open" to "closing";
    - from "closing" to "closed", adding 1 to cycles, which no other step changes.

    Invariants: all three variables are within the values given; if state is "opening" then prev_state is "closed", and
    thus never "closing"; and if state is "closing" then prev_state is "open".

FsmMicrowave:
  constants: MaxCookTicks = 3
  description: |
    Specify a microwave oven with a door interlock and a cooking time of 3 ticks.

    The variable state is "idle", "cooking", "paused" or "finished". The variables door_closed and ever_cooked are
    Booleans, and cook_time is a number from 0 to 3. The oven starts "idle", with door_closed TRUE, cook_time 0 and
    ever_cooked FALSE.

    Its steps, each of which leaves the other variables unchanged:
    - When "idle" with the door closed, it becomes "cooking" and ever_cooked becomes TRUE.
    - When "cooking" with cook_time below 3, cook_time rises by 1.
    - When "cooking", it becomes "paused".
    - When "paused" with the door closed, it becomes "cooking".
    - When "idle" or "paused", a closed door opens: door_closed becomes FALSE.
    - An open door closes: door_closed becomes TRUE.
    - When "cooking" with cook_time equal to 3, it becomes "finished".

    Always, the variables have the stated types and range, door_closed is TRUE while "cooking", and when "finished",
    cook_time is positive and ever_cooked is TRUE.
