"""Scripts as CrypTen's users write them, under `disclose crypten`."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

TUTORIAL = """
    crypten.init()
    print("once")

    @mpc.run_multiprocess(world_size=2)
    def two(scale):
        rank = comm.get().get_rank()
        a, b = (crypten.cryptensor(torch.tensor([rank + 2.0]), src=src) for src in (0, 1))
        crypten.print("rank", rank, "of", comm.get().get_world_size(), in_order=True)
        crypten.print("product", (a * b * scale).get_plain_text(dst=1), dst=1)
        return {"rank": rank, "sum": (a + b).get_plain_text()}

    print(two(scale=2))
"""
TUTORIAL_PRINTS = """once
rank 0 of 2
rank 1 of 2
product tensor([12.])
[{'rank': 0, 'sum': tensor([5.])}, {'rank': 1, 'sum': tensor([5.])}]
"""


@pytest.mark.slow_but("", "--parties 2")
@pytest.mark.parametrize(
    "flags",
    [
        *("", "--parties 2", "--security passive", "--preprocessing ot"),
        *(pytest.param(f"--parties {count}", marks=pytest.mark.long) for count in (4, 5)),
    ],
)
def test_a_tutorial_prints_the_same_on_any_committee(disclose, script, flags):
    ended = disclose("crypten", *flags.split(), script(TUTORIAL))
    assert (ended.status, ended.out) == (0, TUTORIAL_PRINTS), ended.err
    assert ("curiosity" in ended.err) == bool(flags)
    assert "rounds" in ended.err
    assert "Openings: 4\n  whether a value left its range: 2 to all parties" in ended.err
    assert "script.py, line 10: 1 to rank 1, of size 1 in all" in ended.err
    assert "script.py, line 11: 1 to all parties" in ended.err


def test_a_script_is_run_as_python_would_run_it(disclose, script):
    Path("sibling.py").write_text("import crypten\nsecret = lambda x: crypten.cryptensor([x])\n")
    name = script("""
        import argparse, atexit, logging, sibling
        parser = argparse.ArgumentParser()
        parser.add_argument("--parties", type=float)
        parser.add_argument("--debug", action="store_true")
        if __name__ == "__main__":
            given = parser.parse_args()
            logging.basicConfig(level=logging.INFO)
            crypten.init()
            atexit.register(crypten.print, "façade", end="")
            crypten.log("logged")
            crypten.print(sibling.secret(given.parties).get_plain_text(), given.debug)
            sibling.unclosed = open(f"left-{comm.get().get_rank()}", "w")
            sibling.unclosed.write("kept")
            sys.exit(0)
        print("unreached")
    """)
    Path(name).write_bytes(b"\xef\xbb\xbf" + Path(name).read_bytes().replace(b"\n", b"\r\n"))
    ended = disclose("crypten", name, "--parties", 9, "--debug")
    assert (ended.status, ended.out) == (0, "tensor([9.]) True\nfaçade"), ended.err
    assert ended.err.count("INFO:root:logged") == 1
    assert "in the clear" not in ended.err
    assert [Path(f"left-{rank}").read_text() for rank in range(3)] == ["kept"] * 3
    assert disclose("crypten", name, "--help").out.count("usage: script.py") == 1
    ended = disclose("crypten", name, "--typo")
    assert (ended.status, ended.err.count("unrecognized arguments")) == (2, 1)


def test_the_top_level_changes_each_file_once(disclose, script):
    name = script("""
        import logging, pathlib, shutil, tempfile, numpy as np
        crypten.init()
        logging.basicConfig(filename="log", level=logging.INFO, format="%(message)s")
        logging.info("before")
        os.mkdir("work")
        for turn in range(3):
            torch.save(torch.full([999], turn), "work/x.pt")
            np.savez("work/y.npz", y=np.full(999, turn))
            assert torch.load("work/x.pt")[-1] == np.load("work/y.npz")["y"][-1] == turn
            with open("turns", "a") as file:
                file.write(str(turn))
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "own").write_text("x")
            os.remove(f"{folder}/own")
        crypten.save_from_party(torch.ones(1), "one.pt", src=1)

        @mpc.run_multiprocess(world_size=3)
        def work():
            crypten.log("within", dst=1)
            total = crypten.load_from_party("work/x.pt", src=0)[:1]
            total = (total + crypten.load_from_party("one.pt", src=1)).get_plain_text()
            if comm.get().get_rank() == 2:
                pathlib.Path("result").write_text(str(total.item()))
            sys.exit()

        work()
        logging.info("after")
        print(open("result").read())
        pathlib.Path("result").unlink()
        os.remove("one.pt")
        shutil.rmtree("work")
        try:
            os.remove("one.pt")
        except FileNotFoundError:
            print("gone")
        if (mine := crypten.cryptensor([4]).get_plain_text(dst=2)) is not None:
            torch.save(mine, "mine.pt")
    """)
    ended = disclose("crypten", name)
    assert (ended.status, ended.out) == (0, "3.0\ngone\n"), ended.err
    assert sorted(os.listdir()) == ["log", "mine.pt", "script.py", "turns"]
    assert Path("turns").read_text() == "012"
    assert Path("log").read_text() == "before\nwithin\nafter\n"


def test_another_rank_can_print_to_a_file_of_the_top_level(disclose, script):
    name = script("""
        with open("notes", "w") as file:
            print("all", file=file)
            crypten.print("one", file=file, dst=1)
    """)
    assert disclose("crypten", name).status == 0
    assert sorted(Path("notes").read_text().split()) == ["all", "one"]


def test_no_setting_opens_anything_or_brings_back_the_stock_tensor(disclose, script):
    name = script("""
        from crypten.config import cfg
        from crypten.mpc import MPCTensor
        cfg.mpc.provider, cfg.mpc.active_security = "TTP", True
        cfg.debug.validation_mode = cfg.debug.debug_mode = True
        crypten.init()
        crypten.set_default_cryptensor_type("mpc")
        x = torch.tensor([777.0])
        made = [
            MPCTensor(x), crypten.cryptensor(x), crypten.cryptensor(x, cryptensor_type="mpc"),
            crypten.cryptensor(x, ptype=crypten.mpc.binary).to(crypten.mpc.arithmetic),
        ]
        crypten.print({type(each).__name__ for each in made}, made[0])
        crypten.print((made[0] * made[1] > made[2] + made[3]).get_plain_text())
        for stock in (mpc.primitives.ArithmeticSharedTensor, mpc.primitives.BinarySharedTensor):
            try:
                stock(x.long())
            except NotImplementedError:
                crypten.print("refused")
    """)
    ended = disclose("crypten", name)
    hidden = "{'SharedTensor'} SharedTensor(shape=(1,), plain_text=HIDDEN)"
    assert ended.out == f"{hidden}\ntensor([1])\nrefused\nrefused\n", ended.err
    assert "Openings: 2\n  whether a value left its range: 1 to all parties" in ended.err
    ended = disclose("crypten", "--security", "passive", name)
    assert ended.status == 2
    assert "cfg.mpc.active_security needs three parties with active security" in ended.err


@pytest.mark.parametrize(
    ("flags", "body", "says"),
    [
        ("", "\nprint('so far')\n1 / 0", ["rank 0", "line 3", "1 / 0", "ZeroDivisionError"]),
        ("", "\nif comm.get().get_rank() == 1: sys.exit('no data')", ["rank 1", "no data"]),
        ("", "\nmpc.run_multiprocess(4)(print)()", ["line 2", "world_size=4 needs"]),
        ("", "\nmpc.run_multiprocess(2)(lambda: 'ab'[comm.get().rank])()", ["allow for rank 2"]),
        ("", "\ncomm.get().isend(0, 1)", ["isend is not supported"]),
        ("", "\nif if", ["not a Python script", "line 2"]),
        ("--debug", "\nx = crypten.cryptensor([1e6])\nx * x", ["line 3", "x * x", "overflow"]),
        ("--debug --deviate 1:1", "", ["no checks"]),
        ("--parties 6", "", ["2 to 5"]),
        ("--parties 2 --security active", "", ["needs three parties"]),
        ("--home here", "", ["need --agreed"]),
    ],
)
def test_a_failure_exits_2_with_its_cause(disclose, script, flags, body, says):
    ended = disclose("crypten", *flags.split(), script(body))
    assert ended.status == 2
    assert all(words in ended.err for words in says), ended.err
    assert ended.out == "so far\n" * ("so far" in body)


@pytest.mark.slow
def test_a_failure_is_named_though_the_other_parties_keep_trying(disclose, script):
    name = script("""
        import contextlib, time
        assert comm.get().get_rank(), "no data"
        while True:
            with contextlib.suppress(Exception):
                comm.get().barrier()
            time.sleep(0.05)
    """)
    ended = disclose("crypten", name)
    assert (ended.status, "AssertionError: no data" in ended.err) == (2, True)


def test_a_forked_child_gets_neither_secrets_nor_links(disclose, script):
    name = script("""
        import multiprocessing, threading

        def child(work):
            try:
                work()
            except RuntimeError as error:
                print("from a child", flush=True)
                sys.exit(7 if "party's own process" in str(error) else 1)

        x = crypten.cryptensor([2.0])
        for work in (lambda: crypten.cryptensor([1]), x.get_plain_text, comm.get().barrier):
            process = multiprocessing.get_context("fork").Process(target=child, args=[work])
            process.start()
            process.join()
            assert process.exitcode == 7
        threads = [threading.Thread(target=sys.stderr.write, args=["t\\n"]) for _ in range(9)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        crypten.print(x.get_plain_text())
    """)
    ended = disclose("crypten", name)
    assert (ended.status, ended.out) == (0, "tensor([2.])\n"), ended.err


@pytest.mark.slow
def test_a_new_interpreter_cannot_start_stock_crypten(disclose, script):
    name = script("""
        import subprocess
        if comm.get().get_rank() == 0:
            code = "import crypten; crypten.init()"
            alone = {**os.environ, "WORLD_SIZE": "1", "RENDEZVOUS": f"file://{os.getcwd()}/meet"}
            ended = subprocess.run([sys.executable, "-c", code], env=alone, capture_output=True)
            print(ended.returncode, ended.stderr.decode())
    """)
    printed = disclose("crypten", name).out
    assert printed.startswith("1 ")
    assert "is no party and cannot run CrypTen" in printed


def is_running(pid):
    ps = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return ps.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.slow
def test_ctrl_c_leaves_no_process(script):
    name = script("""
        import subprocess, time
        child = subprocess.Popen(["sleep", "200"])
        print(os.getppid(), os.getpid(), child.pid)
        time.sleep(200)
    """)
    command = subprocess.Popen(
        [sys.executable, "-m", "launch", "crypten", "--live", name],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with command:
        pids = [pid for _ in range(3) for pid in command.stdout.readline().split()]
        command.send_signal(signal.SIGINT)
        assert command.stdout.read() == ""
    assert (command.returncode, len(set(pids))) == (130, 7)
    give_up = time.monotonic() + 60
    while any(map(is_running, pids)):
        assert time.monotonic() < give_up
        time.sleep(0.1)


@pytest.mark.slow
def test_a_script_runs_from_the_wheel(script, tmp_path):
    root, site = Path(__file__).parents[2], tmp_path / "site"
    install = "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", site, root
    subprocess.run([sys.executable, *install], check=True)
    assert (site / "minimal_disclosure_startup.pth").exists()
    program = script("""
        crypten.init()
        nine = crypten.cryptensor([3]).square().get_plain_text().item()
        crypten.print(nine, sys.modules["mpc"].__file__)
    """)
    ended = subprocess.run(
        [sys.executable, site / "bin/disclose", "crypten", program],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, ended.stdout) == (0, f"9.0 {site}/mpc/__init__.py\n")


def test_two_ranks_on_three_parties_get_what_stock_crypten_would_give(disclose, script):
    program = script("""
        import numpy as np
        ALICE_RANK = 0
        x = torch.tensor(np.random.default_rng().normal(size=3))
        open("runs.txt", "a").write("run")
        crypten.save_from_party(x, "x.npy", src=1, save_closure=lambda x, f: np.save(f, x.numpy()))

        @mpc.run_multiprocess(world_size=2)
        def main():
            rank = comm.get().get_rank()
            gap = crypten.cryptensor(x, src=0) - crypten.cryptensor(x, src=1)
            crypten.save(gap, f"gap{rank}.pt")
            torch.save(x, f"own{rank}.pt")
            assert torch.load(f"own{rank}.pt").equal(x)
            opened = gap.get_plain_text(dst=1)
            if rank != ALICE_RANK:
                with open("bob.txt", "a") as file:
                    print(opened, file=file)
            try:
                mpc.MPCTensor.from_shares(gap.share)
            except NotImplementedError:
                crypten.print("refused")

        main()
        crypten.print("vote", [1, 1, 0][comm.get().get_rank()], in_order=True)
    """)
    ended = disclose("crypten", "--security", "passive", program)
    assert (ended.status, ended.out) == (0, "refused\nvote 1\nvote 1\nvote 0\n"), ended.err
    assert Path("runs.txt").read_text() == "run"
    assert Path("bob.txt").read_text() == "tensor([0., 0., 0.])\n"
    assert sorted(path.name for path in Path().glob("own*")) == ["own0.pt", "own1.pt"]
    assert [Path(f"gap{rank}.pt").stat().st_mode & 0o777 for rank in range(3)] == [0o600] * 3


def test_a_script_that_knows_its_rank_draws_apart_in_each_party(disclose, script):
    program = script("""
        import random, numpy as np
        crypten.init()
        comm.get().get_rank()
        print(torch.rand(1).item(), np.random.rand(), random.random())
        print(np.random.default_rng().random())
    """)
    assert len(set(disclose("crypten", "--security", "passive", program).out.split())) == 12
