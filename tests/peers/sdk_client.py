"""One turn, driven by the official Python SDK."""

import asyncio

import acp
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock

DEADLINE_SECONDS = 120


class Client:
    def __init__(self, choice):
        self.choice = choice
        self.updates = []
        self.session_id = self.stop_reason = self.exit_code = None

    async def session_update(self, update, **_):
        self.updates.append(update.session_update)

    async def request_permission(self, options, **_):
        (option,) = [option for option in options if option.kind == self.choice]
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=option.option_id))

    async def talk(self, command, environment, prompt):
        async with acp.spawn_agent_process(self, *command, env=environment) as (agent, process):
            await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
            self.session_id = (await agent.new_session(cwd="/", mcp_servers=[])).session_id
            reply = await agent.prompt(session_id=self.session_id, prompt=[TextContentBlock(type="text", text=prompt)])
            self.stop_reason = reply.stop_reason
            # The SDK would kill the process after two seconds, which a loaded machine may need.
            process.stdin.close()
            self.exit_code = await process.wait()


def one_turn(command, environment, prompt="hello", choice="allow_once"):
    """Runs `command` as the agent, answers its permission requests with `choice`, and returns what the client saw."""
    client = Client(choice)
    asyncio.run(asyncio.wait_for(client.talk(command, environment, prompt), DEADLINE_SECONDS))
    return client
