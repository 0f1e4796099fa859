"""Runs one turn as a job that is safe to retry, and asks at each gate.

    PARLEY_URL=http://127.0.0.1:8080 PARLEY_TOKEN=… python3 job.py cleanup-42 "Archive the acme customers"

The job's id is the clientMsgId, so running the job again repeats nothing.
"""

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request

ATTEMPTS = 6


def stream(path, body):
    """Returns the data of a stream's last event of each name."""
    request = urllib.request.Request(
        f"{os.environ['PARLEY_URL']}/api/ai/aurabot/{path}",
        json.dumps(body).encode(),
        {"Authorization": f"Bearer {os.environ['PARLEY_TOKEN']}", "Content-Type": "application/json"},
    )
    events, name = {}, None
    with urllib.request.urlopen(request, timeout=60) as response:  # a quiet stream has a heartbeat every 15 s
        for line in response:
            field, _, value = line.partition(b": ")
            if field == b"event":
                name = value.strip().decode()
            elif field == b"data" and line.endswith(b"\n"):
                events[name] = json.loads(value)
    return events


def post(path, body):
    """Sends the same request until its stream ends in done."""
    for attempt in range(ATTEMPTS):
        try:
            events = stream(path, body)
            if "done" in events:
                return events
            error = events.get("error", {"error": "the stream was cut", "retryable": True})
            cause, retryable = error["error"], error["retryable"]
        except urllib.error.HTTPError as refusal:
            cause, retryable = refusal.read().decode().strip(), refusal.code == 429 or refusal.code >= 500
        except (OSError, http.client.HTTPException) as failure:
            cause, retryable = failure, True
        if not retryable or attempt == ATTEMPTS - 1:
            sys.exit(f"failed: {cause}")
        print(f"retrying: {cause}", file=sys.stderr)
        time.sleep(0.25 * 2**attempt)


def main(job_id, message):
    events = post("chat/stream", {"message": message, "clientMsgId": job_id})
    while events["done"]["status"] == "pending":
        gate = events["confirm_required"]
        answer = input(f"Run {gate['toolName']} with {json.dumps(gate['input'])}? [y/N] ")
        events = post("execute", {"pendingTurnId": gate["pendingTurnId"], "confirmed": answer.strip().lower() in ("y", "yes")})
    print(events["done"]["content"])
    return 0 if events["done"]["status"] == "success" else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
