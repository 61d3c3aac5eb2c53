"""What only a real process shows."""

import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

import few_deap
from few_deap.cli import main


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "few_deap", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Usage: few-deap fit")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "pandas", "sklearn", "matplotlib"})


def test_the_version_and_a_bare_call(run, refused):
    assert run("--version").stdout == f"few-deap, version {few_deap.__version__}\n"
    assert "predict" in run("", status=2).stderr
    assert "does not exist" in refused("show absent.few", status=2)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
@pytest.mark.usefixtures("shop_file")
@pytest.mark.slow
def test_closed_pipes_lose_no_model_and_end_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    line = "fit shop.csv -t total -o m.few --search paper --generations 1 --population-size 4"
    line += " --test-size 0.25"
    # Without matplotlib too, since only drawing may import it.
    start = "import sys; sys.modules['matplotlib'] = None; from few_deap.cli import main; main()"
    command = [sys.executable, "-c", start, *line.split()]
    status = subprocess.call(command, stdout=writer, stderr=writer)
    os.close(writer)
    assert status == 141  # A traceback would give 1, and a failed last flush 120.
    assert few_deap.load("m.few").logbook_.select("gen") == [0, 1]


@pytest.mark.usefixtures("saved")
def test_a_terminal_without_unicode_gets_escapes():
    result = CliRunner(charset="ascii").invoke(main, ["show", "total.few"])
    assert result.exit_code == 0
    assert "Validation R\\xb2" in result.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_second_interrupt_ends_compiled_code():
    script = (
        "import hashlib; from few_deap.cli import main\n"
        "@main.command()\n"
        "def work(): print(flush=True); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)\n"
        "main(['work'])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "Ctrl-C again" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


@pytest.mark.usefixtures("shop_file")
def test_a_star_is_no_file_pattern_on_windows(monkeypatch, capsys):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    line = "few-deap fit shop.csv -t total --generations 0 --test-size .25 -q --operators *"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 0, capsys.readouterr().err
