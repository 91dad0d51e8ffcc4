"""MDCE scripts in real Octave. Most checks are Octave code, in the folder octave/."""

import os
import pty
import shutil
import signal

import pytest
from harness import BUILD, ROOT, needs_root, require, until
from octave import checks, needs_octave, script, spawn_octave, spawn_script

pytestmark = needs_octave


@pytest.mark.parametrize(
    "name", ["jobs", "properties", "failures", "values", "modern", "labs", "mapping", "pool"]
)
def test_on_a_lab_cluster(lab, manager, name):
    lab.worker(slots=3 if name == "labs" else 2)
    checks(lab, f"{name}_checks")


def test_code_in_place_on_the_personal_cluster(lab):
    lab.jm("local", "start", "--slots", 1)
    checks(lab, "code_checks")


@needs_root
def test_code_on_a_worker_that_shares_no_folder(lab, manager):
    require("unshare", "--mount", "true")
    hide = f'for each in {lab.work} {ROOT}/tests; do mount -t tmpfs none $each; done; exec "$@"'
    lab.worker(slots=1, prefix=("unshare", "--mount", "sh", "-ec", hide, "-"), cwd="/")
    (lab.work / "here").touch()
    script(lab, f"assert(jmmap(@isfile, 1, {{'{lab.work}/here'}}), {{false}})")
    checks(lab, "code_checks")


def test_what_a_shipped_task_writes_comes_home(lab, worker):
    script(lab, "jmmap(@(n) dlmwrite(sprintf('out%d', n), n), 0, {1, 2});")
    assert [(lab.work / f"out{n}").read_text() for n in (1, 2)] == ["1\n", "2\n"]


def test_the_personal_cluster_oversubscribes_for_a_group(lab):
    lab.jm("local", "start", "--slots", 1)
    script(
        lab,
        """
        job = createParallelJob(findResource('scheduler', 'type', 'local'));
        set(job, 'MinimumNumberOfWorkers', 3, 'MaximumNumberOfWorkers', 3);
        createTask(job, @() gplus(labindex), 1);
        assert(outputs_of(job), {6; 6; 6});
        """,
    )


def test_a_seed_gives_the_same_streams_on_any_number_of_workers(lab, manager):
    draw = """
        draw = @(~) [rand, randn, rande, randg(2), randp(99), randi(1e9), rande];
        drawn = jmmap(draw, 1, 1:40, 'Seed', 7);
        printf('%.17g\\n', drawn{:});
        """
    lab.worker("w1", slots=1)
    alone = script(lab, draw).out
    lab.worker("w2", slots=19)
    assert script(lab, draw).out == alone
    assert len(set(alone.split())) > 200


def test_managers_are_found_by_name_host_and_configuration(lab):
    for name in ("first", "second"):
        lab.manager("--name", name)
        lab.jm("join", lab.invite("ann"))
    del lab.env["JM_PROFILE"]
    done = script(
        lab,
        """
        name = @(varargin) get(findResource(varargin{:}), 'Name');
        in_full = {'scheduler', 'type', 'jobmanager', 'Name', 'first', 'LookupURL', 'localhost'};
        assert(name(in_full{:}), 'first');
        assert(name('jobmanager', 'name', 'second'), 'second');
        assert(name('jobmanager', 'LookupURL', gethostname()), {'second'; 'first'});
        assert(name('scheduler', 'configuration', 'first'), 'first');
        assert(name('scheduler', 'configuration', defaultParallelConfig), 'second');
        assert(get(findResource('scheduler', 'type', 'local'), 'Type'), 'local');
        assert(parcluster('local') == findResource('scheduler', 'configuration', 'local'));
        assert(isempty(findResource('jobmanager', 'Name', 'first', 'LookupURL', 'elsewhere')));
        assert(isempty(findResource('jobmanager', 'Name', 'third')));

        lsf = findResource('scheduler', 'type', 'LSF');
        set(lsf, 'SubmitFcn', @disp, 'ClusterMatlabRoot', '/opt/matlab');
        assert({lsf.Name, lsf.ClusterMatlabRoot}, {'second', '/opt/matlab'});
        assert(name('scheduler', 'configuration', 'myTorque'), 'second');
        """,
    )
    assert "no job manager called 'third' was found" in done.err
    assert "jm join" in done.err
    assert done.err.count("default") == 1, "one notice for all that is another scheduler's"
    assert "no effect" not in done.err


@needs_root
def test_with_no_name_every_manager_is_found(lab, network):
    for name in ("first", "second", "stranger"):
        network.manager("--name", name)
        if name != "stranger":
            lab.jm("join", lab.invite("ann"))
    del lab.env["JM_PROFILE"]
    done = script(
        lab,
        "assert(get(findResource('scheduler', 'type', 'jobmanager'), 'Name'), {'second'; 'first'})",
        prefix=network.host().prefix,
    )
    assert "the manager 'stranger' is on" in done.err


def test_a_later_session_finds_a_job(lab, worker):
    script(
        lab,
        """
        job = createJob(parcluster(), 'Name', 'overnight', 'Tag', 'x', 'JobData', ones(600));
        createTask(job, @(x) numel(x), 1, {{1:3}, {zeros(600)}}, 'Timeout', 50);
        submit(job);
        save saved job
        createTask(createJob(parcluster(), 'Name', 'never submitted'), @rand, 1);
        """,
    )
    assert [job["name"] for job in lab.json("jobs")] == ["overnight"]
    lab.submit("true")
    script(
        lab,
        """
        assert(numel(findJob(parcluster())), 2);
        fails(@() destroy(load('saved').job), 'another session');
        job = findJob(parcluster(), 'Tag', 'x');
        wait(job);
        assert(fetchOutputs(job), {3; 360000});
        assert({job.Name, job.JobData, job.Tasks(2).Timeout}, {'overnight', ones(600), 50});
        assert(job.Tasks(2).InputArguments, {zeros(600)});
        assert(job.Tasks(1).Function(1:5), 5);
        fails(@() getAllOutputArguments(findJob(parcluster(), 'Name', 'sh')), 'not an Octave job');
        destroy(findJob(parcluster()));
        """,
    )
    assert lab.json("jobs") == []


def test_a_group_starts_again_when_a_worker_is_lost(lab):
    lab.manager("--worker-lease", "2s")
    lab.worker("w1", slots=1)
    doomed = lab.worker("w2", slots=1)
    latch = lab.latch()
    client = spawn_script(
        lab,
        f"""
        function total = lab()
          labBarrier();
          system('echo >>{lab.work}/started; {latch.wait}');
          total = gplus(labindex);
        end
        job = createParallelJob(parcluster(), 'NumWorkersRange', 2);
        createTask(job, @lab, 1);
        assert(outputs_of(job), {{3; 3}});
        """,
    )
    lab.until_lines("started", 2)
    doomed.kill()
    lab.worker("w3", slots=1)
    lab.until_lines("started", 4)
    latch.open()
    client.finish()


def test_a_wait_rides_through_a_restart_of_the_manager(lab, manager, worker):
    latch = lab.latch()
    task = f"echo >>{lab.work}/started; {latch.wait}"
    client = spawn_script(lab, f"assert(jmmap(@system, 1, {{'{task}'}}), {{0}})")
    lab.until_lines("started", 1)
    manager.kill()
    latch.open()
    manager.start()
    client.finish()


def test_jmmap_shows_progress_and_ctrl_c_removes_its_job(lab, worker):
    latch = lab.latch()
    terminal, end = pty.openpty()
    client = spawn_script(lab, f"jmmap(@system, 1, {{'true', '{latch.wait}'}});", stderr=end)
    os.close(end)
    shown = b""
    while b"\rsystem: 1/2 done" not in shown:
        shown += os.read(terminal, 1000)
    client.signal(signal.SIGINT)
    client.finish(None)
    os.close(terminal)
    assert lab.json("jobs") == []


def test_callbacks_run_at_an_idle_prompt(lab, worker):
    terminal, end = pty.openpty()
    client = spawn_octave(lab, "--interactive", stdin=end, stdout=end, env={"TERM": "dumb"})
    os.close(end)
    os.write(
        terminal,
        b"j = createJob(); j.FinishedFcn = @(j, e) mkdir('done'); "
        b"createTask(j, @pause, 0, {0.2}); submit(j)\n",
    )
    until((lab.work / "done").exists)
    os.write(terminal, b"exit\n")
    client.finish()
    os.close(terminal)


def test_every_function_has_help(lab):
    names = [path.stem for path in (BUILD / "octave").glob("[a-zA-Z]*.m") if "__" not in path.stem]
    assert {"createTask", "jmmap", "labSend"} < set(names)
    lines = (f"assert(~isempty(strfind(get_help_text('{name}'), '{name}(')))" for name in names)
    assert script(lab, "\n".join(lines)).err == "", "none of Octave's own functions is shadowed"


def test_pkg_install(lab):
    (lab.home / "octave-cli").symlink_to(shutil.which("octave-cli", path=lab.env["PATH"]))
    archive = max(BUILD.glob("jobmanager-octave-*.tar.gz"))
    script(lab, f"pkg install -local {archive}", package=None)
    script(
        lab,
        "pkg load jobmanager; assert(jmmap(@(x) x + 1, 1, 1:2), {2; 3})",
        package=None,
        env={"PATH": f"{lab.home}:/usr/bin:/bin"},
    )
