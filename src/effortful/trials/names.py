"""What people usually call each column: without case or punctuation, and the preferred first."""

PARTICIPANT = (
    *("participant", "participantid", "subjidx", "subject", "subjectid", "subjid", "subj"),
    *("subjectnr", "subjnum", "subid", "sub", "participants", "subjects", "participantnumber"),
    *("participantnr", "participantcode", "subjectnumber", "subjectcode", "ppn", "ppt", "pid"),
    *("prolificpid", "prolificid", "workerid", "monkey", "id"),
)
TRIAL = ("trial", "trialnumber", "trialnum", "trialnr", "trialno", "trials")
#: Numbers that start again in each block.
TRIAL_IN_BLOCK = ("trialblock", "trialinblock", "blocktrial", "trialwithinblock", "trialinrun")
BLOCK = (
    *("block", "blocknumber", "blocknum", "blocknr", "blockno", "blockidx", "blockindex"),
    *("blockid", "blocklabel", "blocks", "run", "runnumber", "game"),
)
SESSION = ("session", "sessionnumber", "sessionnr", "sessionidx", "sessionid")
#: What outcomes are drawn around, and flags for a change in that.
SOURCE = ("source", "truemean", "mut", "mu", "hiddenparameter", "jar")
CHANGE = ("change", "changepoint", "ct", "cp", "didchangepointoccur")
MILLISECONDS = ("rtms", "responsetimems", "reactiontimems", "latencyms")
RT = (
    *("rt", "responsetime", "reactiontime", "latency", "rts", "rtsec", "responsetimes"),
    *("reactiontimes", *MILLISECONDS),
)
RESPONSE = ("response", "resp", "choice")
ACCURACY = ("correct", "accuracy", "acc", "corr", "iscorrect")
KEY = ("key", "keypress", "keypressed", "responsekey", *RESPONSE)
ANSWER = ("corrans", "correctans", "correctanswer", "correctresponse", "correctkey", "answer")
#: Part of the name of a column that is the answer if it holds the same words as the keys.
STIMULUS = "stim|target|correct|direction|category"
DEADLINE = ("deadline", "deadlinems", "deadlines", "responsedeadline", "timelimit")

#: Flags for a timeout, flags that may be for one, and flags for the opposite.
TIMEOUT = ("timeout", "timedout", "istimeout", "noresponse", "omission")
MISSED = ("missed", "miss", "tooslow", "toolate")
RESPONDED = ("responded", "answered")
#: Flags for practice, and part of the name of a column whose labels may mark it.
PRACTICE = ("practice", "ispractice", "practicetrial", "practiceblock", "prac", "warmup")
PHASE = (
    "block|phase|part$|stage|task|section|session|^run|procedure|display|sender|sheet"
    "|trial(type|code|kind|name)?$|^type$"
)
