"""`react`: a ReAct agent with tools, or in an environment."""

from typing import Annotated, Self

from pydantic import Field

from runband.datasets.tool_calls import call_text
from runband.environments import load_environment
from runband.errors import InputError
from runband.items import Message, Problem
from runband.schema import TextList, key_error
from runband.strategies.acting import ACT, Agent
from runband.strategies.actions import FINISH
from runband.strategies.agent_loop import Actor, AgentLoop
from runband.strategies.ask import Ask
from runband.strategies.base import Solution
from runband.strategies.functions import Function
from runband.strategies.phrases import ANSWER_RULE, assistant_turn, reply_text, with_answer
from runband.strategies.pool import Example
from runband.strategies.toolbox import answer_call, reads_pages
from runband.tools import truncate_output
from runband.tools.pages import OpenPage

_ONE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_ACT_DOES = "takes one of the environment's actions, written out whole, and gives the observation"


class React(AgentLoop):
    """Thought, action and observation in turn."""

    keeps_page = True

    tools: Annotated[TextList, Field(min_length=1)] | None = None
    """Any of calculator, lookup, python, search and z3. Without it: search if there is a corpus,
    or else calculator if there is no environment."""
    native: bool = False
    """Acts through the provider's function calling."""
    environment: Annotated[str, Field(min_length=1)] | None = None
    """The name of a plug-in whose state it acts on. The job's answer must be reward."""

    def tool_names(self) -> list[str]:
        return self.tools or (
            ["search"] if self.corpus else [] if self.environment else ["calculator"]
        )

    def actions(self) -> dict[str, str]:
        actions = dict(super().actions())
        return actions | {"search": OpenPage.description} if reads_pages(actions) else actions

    def actor(self, problem: Problem, ask: Ask) -> Actor:
        toolbox = self.toolbox(ask)

        async def act(name: str, text: str) -> str:
            return truncate_output((await toolbox.run(name, text)).text)

        return act

    @property
    def most_calls(self) -> int:
        return self.max_steps if self.environment else super().most_calls

    def fixed_functions(self) -> list[Function] | None:
        if not self.native:
            return super().fixed_functions()
        actions = {ACT: _ACT_DOES, **self.actions()} if self.environment else self.actions()
        return [
            {"name": name, "description": f"It {does}.", "parameters": _ONE_TEXT}
            for name, does in actions.items()
        ]

    def wording(self, form: str) -> str:
        if self.environment and self.native:
            return f"Do that in the environment, by calling {ACT} for each action. Then stop."
        if self.environment:
            actions = {**self.actions(), FINISH: "ends the task, as it then stands"}
            listed = "\n".join(f"{name}[...] {does}" for name, does in actions.items())
            return (
                "Do that by taking actions in the environment. In each turn write two lines, and "
                "then stop to wait for the observation:\nThought: what to do next\n"
                f"Action: name[input]\nBesides the environment's own actions, there are:\n{listed}"
            )
        if self.native:
            return f"{form}\nCall the functions where they help. Then {ANSWER_RULE}".lstrip()
        return f"Find the answer by taking actions. {self.action_format(form)}"

    def worked(self, example: Example) -> str:
        if self.environment:
            return example.chain
        if self.native:
            return with_answer(example.chain, example.answer)
        return super().worked(example)

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        if self.environment:
            return await Agent(self, self.environment, ask).play(problem)
        if not self.native:
            return await super().solve(problem, ask)
        messages, transcript = self.conversation(problem, ask), []
        toolbox = self.toolbox(ask)
        for steps_left in reversed(range(self.max_steps + 1)):
            reply = await ask(messages, self)
            transcript.append(reply_text(reply))
            # Text beside a call was written before its result, so it is no answer.
            unanswered = Solution(None, None, reply.cut_off, reply.refused, reply=reply)
            solution = unanswered if reply.tool_calls else ask.read(reply, problem)
            if solution.answer is not None or reply.cut_off or reply.refused:
                break
            if not steps_left:
                if reply.tool_calls:
                    ask.warn("the model still called functions after max_steps")
                break
            turns: list[Message] = []
            for number, call in enumerate(reply.tool_calls):
                turns.append(await answer_call(call, number, self.tool_names(), toolbox.run))
                transcript += [f"Action: {call_text(call)}", f"Observation: {turns[-1]['content']}"]
            if not turns:
                turns = [{"role": "user", "content": f"Go on, and {ANSWER_RULE}"}]
            if steps_left == 1:
                turns[-1]["content"] += f"\nNo calls are left. Answer now, and {ANSWER_RULE}"
            messages = [*messages, assistant_turn(reply), *turns]
        return solution._replace(text="\n".join(filter(None, transcript)))

    def verify(self, written: Self) -> None:
        super().verify(written)
        self.verify_tools("tools")
        if self.native and self.functions:
            raise key_error(
                "functions", "react can run only its 'tools'. Set 'functions: []' on this variant."
            )
        if self.environment:
            try:
                load_environment(self.environment)
            except InputError as error:
                raise key_error("environment", str(error)) from None
            if self.examples and (self.generates or not self.examples.chain):
                raise key_error(
                    "examples", "in an environment, each is an episode in the column 'chain'."
                )
