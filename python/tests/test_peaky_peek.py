"""The published Peaky Peek SDK, unchanged."""


def test_it_records_and_restores(debugger, program):
    done = program("""
        import asyncio, os
        from agent_debugger_sdk import TraceContext, init, trace_tool

        init(endpoint=os.environ["AGENT_DEBUGGER_URL"])

        @trace_tool(name="search")
        async def search(query):
            return ["a train"]

        async def main():
            async with TraceContext(agent_name="planner", framework="custom") as trace:
                await trace.record_llm_request("small", [{"role": "user", "content": "Go to Lyon."}])
                await trace.record_llm_response("small", "By train.", usage={"input_tokens": 9, "output_tokens": 3})
                await trace.record_decision(reasoning="It is quick.", confidence=0.8, chosen_action="train")
                await search("Lyon")
                checkpoint = await trace.create_checkpoint({"city": "Lyon"}, memory={"asked": 1})
            async with await TraceContext.restore(checkpoint, replay_events=True) as again:
                print(again.restored_state.data, again.restore_provenance.source_session_id == trace.session_id)
                await again.record_tool_result("book", None, error="sold out")

        asyncio.run(main())
    """)
    assert done.stdout == "{'city': 'Lyon'} True\n"
    first, second = debugger.outline().split("\nrestored from ")
    assert first.split("\n") == [
        "planner (custom) completed: 12 tokens, 1 model, 1 tool, 0 failed",
        "  agent planner",
        "  model small By train.",
        "  decision decision train",
        '  tool search {"arg_0":"Lyon"}',
        "  checkpoint checkpoint_1",
    ]
    assert second.endswith("tool book sold out [error]")
