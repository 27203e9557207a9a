"""The rules: which class an error is of, and what follows from it."""

import re
from enum import StrEnum

from fullcount.project.job import ErrorRules


class ErrorClass(StrEnum):
    PERMANENT = "permanent"
    CAPACITY = "capacity"
    TRANSIENT = "transient"


class Next(StrEnum):
    """The branch that is taken when a job has ended."""

    AUDIT = "audit its output"
    NEXT_TARGET = "next target"
    RETRY = "retry"
    FAIL = "fail"
    START_AFRESH = "start afresh"  # we cancelled it ourselves, which says nothing about the job or its target


# Capacity comes first, because a service may send it under the same status as a quota.
_BUILT_IN = {
    ErrorClass.CAPACITY: (
        r"IP_SPACE_EXHAUSTED",
        r"\bIP (address )?space\b.{0,300}\bexhausted",
        r"(insufficient|not enough) free (IP )?addresses",
        r"ZONE_RESOURCE_POOL_EXHAUSTED",
        r"does not have enough resources available",
        r"compute node failed to initialize",  # all that Dataproc says of a batch whose subnet has no room
    ),
    ErrorClass.TRANSIENT: (
        r"(?<!disk )\bquota\b.{0,100}\bexceeded|\b(insufficient|exceeded)\b.{0,100}\bquota\b",
        r"RESOURCE_EXHAUSTED|QUOTA_EXCEEDED|rate ?limit ?exceeded|too many requests",
        r"(service|temporarily) unavailable",
        r"^HTTP (429|50[0234])\b|^Dataproc cannot be reached",
        r"^exit status 75\b",  # EX_TEMPFAIL
    ),
}


def classify(error: str, rules: ErrorRules) -> ErrorClass:
    declared = [(kind, getattr(rules, kind)) for kind in ErrorClass]
    for kind, patterns in (*declared, *_BUILT_IN.items()):
        if any(re.search(pattern, error, re.IGNORECASE) for pattern in patterns):
            return kind
    return ErrorClass.PERMANENT


def choose(kind: ErrorClass, *, has_tries_left: bool, has_targets_left: bool) -> Next:
    if kind is ErrorClass.CAPACITY and has_targets_left:
        return Next.NEXT_TARGET
    if kind is ErrorClass.TRANSIENT and has_tries_left:
        return Next.RETRY
    return Next.FAIL
