import asyncio
import gc
from concurrent.futures import Future
from types import SimpleNamespace

from uavsim.errors import UnavailableError
from uavsim.operator.backends.real_robot import RealRobot


def test_a_refusal_whose_caller_was_cancelled_prints_no_traceback():
    async def reports():
        reported, jobs = [], [Future()]
        asyncio.get_running_loop().set_exception_handler(lambda _, about: reported.append(about))
        robot = RealRobot("127.0.0.1", 1, 1, 1)  # never opened
        robot._thread = SimpleNamespace(submit=lambda job: job.close() or jobs[0])
        caller = asyncio.create_task(robot.command("CamUp", ""))
        await asyncio.sleep(0)
        caller.cancel()
        await asyncio.wait([caller])
        assert not jobs[0].cancelled()
        jobs.pop().set_exception(UnavailableError("a stop replaced it"))
        await asyncio.sleep(0)
        del caller
        gc.collect()
        return reported

    assert asyncio.run(reports()) == []
