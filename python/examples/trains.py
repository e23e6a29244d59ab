"""An agent that gives a wrong answer and raises nothing. docs/python.md finds out why."""

import datetime

import acpscope

TIMETABLE = {("Lyon", datetime.date(2027, 3, 14)): ["08:04", "09:04"]}


@acpscope.trace_llm(model="scripted")
def ask(system, messages):
    """A script stands in for the model, so that this runs with no key."""
    last = messages[-1]
    if last["role"] == "user":
        return {"tool_calls": [{"name": "find_trains", "arguments": {"city": "Lyon", "day": "14/03/2027"}}]}
    return {"content": f"Take the {last['content'][0]}." if last["content"] else "There are no trains that day."}


@acpscope.trace_tool
def find_trains(city, day):
    return TIMETABLE.get((city, datetime.date.fromisoformat(day)), [])


@acpscope.trace_agent
def planner(question):
    messages = [{"role": "user", "content": question}]
    while True:
        reply = ask("You plan train journeys.", messages)
        messages.append({"role": "assistant", **reply})
        if "tool_calls" not in reply:
            return reply["content"]
        try:
            trains = find_trains(**reply["tool_calls"][0]["arguments"])
        except ValueError:
            trains = []
        messages.append({"role": "tool", "content": trains})


print(planner("Is there a train to Lyon on 14 March 2027?"))
