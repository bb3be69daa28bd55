// `submit` against a real one-node SLURM.
#include <csignal>
#include <set>

#include "core/host.h"
#include "core/text.h"
#include "store/survey.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

// The daemons' sockets need a short path that everyone can search.
fs::path cluster_folder() { return fmt::format("/tmp/helmholtz-slurm-{}", getpid()); }

std::string control(const char* verb) {
  return fmt::format("'{}' {} {}", source_file("tests/support/local-slurm").string(), verb,
                     cluster_folder().string());
}

constexpr const char* kUrgentPartition =
    "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
    "PartitionName=urgent Nodes=localhost PriorityTier=2 MaxTime=INFINITE State=UP";

class Slurm : public InScratch {
 protected:
  static void SetUpTestSuite() {
    fs::create_directory(cluster_folder());
    fs::permissions(cluster_folder(), fs::perms(0755));
    fs::current_path(cluster_folder());
    started =
        shell(fmt::format("LOCAL_SLURM_PORT={} LOCAL_SLURM_EXTRA='{}' {}",
                          20'000 + 2 * (getpid() % 5000), kUrgentPartition, control("start")));
  }

  static void TearDownTestSuite() {
    fs::current_path(cluster_folder());
    shell(control("stop"));
    fs::current_path("/");
    fs::remove_all(cluster_folder());
  }

  void SetUp() override {
    InScratch::SetUp();
    if (started.status == 0) return;
    ASSERT_EQ(environment("CI"), "") << started.err;
    GTEST_SKIP() << "SLURM did not start: " << started.err;
  }

  static std::string on_cluster(const std::string& command) {
    return succeed(started.out + command);
  }

  static std::string submit(const std::string& arguments, const std::string& variables = "") {
    return split(trim(on_cluster(variables + " helmholtz submit " + arguments)), " ").back();
  }

  static std::string facts_of(const std::string& job) {
    return on_cluster("scontrol --oneliner show job " + job);
  }

  // For `submit`: its jobs' first `scontrol requeue` fails, as when the controller is busy.
  static std::string with_one_failed_requeue() {
    fs::create_directory("bin");
    write_file("bin/scontrol",
               fmt::format("#!/bin/sh\nif [ $1 = requeue ] && mkdir {}/failed 2>/dev/null; then\n"
                           "  echo Socket timed out >&2; exit 1\nfi\nexec {} \"$@\"\n",
                           fs::current_path().string(), trim(succeed("command -v scontrol"))));
    fs::permissions("bin/scontrol", fs::perms(0755));
    return "PATH=$PWD/bin:$PATH";
  }

  static void wait_for_empty_queue() {
    ASSERT_TRUE(eventually([] { return on_cluster("sleep 0.2; squeue --noheader").empty(); }, 240));
  }

  static std::string logs_of(const fs::path& folder) {
    std::string text;
    for (const fs::path& log : files_in(folder / "slurm", ".log")) text += read_file(log);
    return text;
  }

  static inline Ended started;
};

TEST_F(Slurm, RunsWhatWasSubmittedOnSeveralRanksThroughAWarningAndARequeue) {
  const std::string folder = "it's $HOME `x` 100%j \"a\" #1";
  fs::copy(source_file("jobs/bars.ini"), "mine.ini");
  const std::string job = submit(
      "train mine.ini --shards 2 --steps 2e6 --checkpoint-every 50ms --time 10 --partition local "
      "--out '" +
      replace_all(folder, "'", "'\\''") + "' -- --hold -p local -J 'my job'");
  write_file("mine.ini", "no longer an experiment");
  on_cluster("scontrol release " + job);
  ASSERT_TRUE(eventually([&] { return has_reached(folder, 1); }));
  on_cluster("scancel --batch --signal=USR1 " + job);
  succeed("helmholtz train bars --shards 2 --steps 2e6 --out whole");
  wait_for_empty_queue();
  EXPECT_THAT(logs_of(folder),
              testing::ContainsRegex("Stopped and saved.*Requeueing job.*Resuming.*Finished"));
  expect_same_runs(folder, "whole");
}

TEST_F(Slurm, SearchesAsAnArrayAndFindsWhatOneProcessFinds) {
  write_binary_table("table.csv", 300);
  const std::string tune =
      "tune --data table.csv --hidden 8 --steps 450 --trials 12 --seeds 1-2 --out ";
  submit(tune + "array --array 3");
  succeed("helmholtz " + tune + "whole --jobs 1");
  wait_for_empty_queue();
  EXPECT_THAT(succeed("helmholtz status array"), HasSubstr("\n20 finished")) << logs_of("array");
  EXPECT_EQ(read_file("array/best.ini"), read_file("whole/best.ini"));
  expect_same_runs("array/best/default/seed-2", "whole/best/default/seed-2");
}

TEST_F(Slurm, FinishesAStudyAsAnArrayWhoseTasksRunOutOfTimeAndEvaluatesIt) {
  const std::string study = "study bars --steps 4e5 --seeds 1-4 --sweep rate=0.01,0.02 --out ";
  submit(study + "study --array 3 --max-time 2s");
  succeed("helmholtz " + study + "whole");
  wait_for_empty_queue();
  EXPECT_THAT(logs_of("study"), testing::ContainsRegex("Requeueing job [0-9]+_[1-3]"));
  EXPECT_EQ(hdf5::Node::open("study/study.h5")["free_energy"].values<double>(),
            hdf5::Node::open("whole/study.h5")["free_energy"].values<double>());
  submit("evaluate study --samples 10 --examples 100");
  wait_for_empty_queue();
  for (const RunRecord& run : survey("study", Detail::results).runs)
    EXPECT_TRUE(run.results.contains("valid-10-first100"));
}

TEST_F(Slurm, SavesWhenCancelledAndDoesNotRequeue) {
  const std::string job =
      submit("study bars --steps 1e10 --seeds 1-2 --tasks 2 --checkpoint-every 50ms --out study");
  ASSERT_TRUE(eventually([] {
    return has_reached("study/default/seed-1", 1) && has_reached("study/default/seed-2", 1);
  }));
  on_cluster("scancel " + job);
  wait_for_empty_queue();
  EXPECT_THAT(succeed("helmholtz status study"), HasSubstr("2 stopped"));
  EXPECT_THAT(logs_of("study"), testing::Not(HasSubstr("Requeueing job")));
}

TEST_F(Slurm, RequeuesOnlyWithProgressAndWithinItsBound) {
  submit(
      "train bars --steps 1e10 --shards 2 --tasks 1 --average-every 1e9 --max-time 200ms --out "
      "stuck");
  submit("train bars --steps 1e10 --max-time 300ms --max-requeues 0 --out bounded");
  wait_for_empty_queue();
  EXPECT_THAT(logs_of("stuck"), HasSubstr("it made no progress"));
  EXPECT_THAT(logs_of("bounded"), HasSubstr("used up --max-requeues"));
}

TEST_F(Slurm, RequeuesAfterAFailedTryAndAtATimeLimitThatGaveNoWarning) {
  const std::string train = "train bars --steps 1e10 --checkpoint-every 50ms --out ";
  submit(train + "retried --max-time 200ms --max-requeues 1", with_one_failed_requeue());
  const std::string job(trim(on_cluster(
      "sbatch --parsable --time=10 --open-mode=append --output=log --wrap 'exec helmholtz job " +
      train + "run'")));
  ASSERT_TRUE(eventually([] { return has_reached("run", 1); }));
  on_cluster(fmt::format("scontrol update JobId={} EndTime=now+1", job));
  EXPECT_TRUE(eventually([] { return occurrences(read_file("log"), "Resuming") > 0; }, 90));
  on_cluster("scancel " + job);
  wait_for_empty_queue();
  EXPECT_THAT(read_file("log"),
              testing::ContainsRegex("DUE TO TIME LIMIT.*Requeueing job.*Resuming.*told to end"));
  EXPECT_THAT(logs_of("retried"),
              testing::ContainsRegex("Socket timed out.*Requeueing job.*Resuming"));
}

TEST_F(Slurm, FinishesTwoHundredRunsThroughPreemptionKillsAFailedRequeueAndTheTimeLimit) {
  const std::string study =
      "study bars --bars-size 4 --hidden 10-2 --steps 3e5 --final-examples 500 --seeds 1-200 "
      "--out ";
  const std::string job = submit(study + "study --array 4 --time 10 --checkpoint-every 20ms",
                                 with_one_failed_requeue());
  const auto name_of_task = [&](int task) { return fmt::format("{}_{}", job, task); };
  const auto log_of = [&](int task) {
    return read_file("study/slurm/" + name_of_task(task) + ".log");
  };
  // The task's process, once it has been seen with a second run and so has saved some work.
  const auto worker_of = [&](int task) {
    std::set<fs::path> held;
    pid_t worker = 0;
    const auto look = [&] {
      for (const fs::path& run : entries_of("study/default")) {
        const std::optional<Holder> holder = find_holder(run_file_in(run));
        if (!holder || !holder->alive || holder->job != name_of_task(task)) continue;
        worker = std::stoi(split(holder->who, " ")[1]);
        held.insert(run);
      }
      return held.size() > 1;
    };
    if (!eventually(look)) fail("task {} does not work", task);
    return worker;
  };
  ASSERT_TRUE(eventually([] { return has_reached("study/default/seed-8", 1); }));
  on_cluster("srun --partition=urgent --ntasks=4 true");

  // SLURM looks at time limits only twice a minute, and a suspended worker keeps its task till
  // then.
  kill(worker_of(1), SIGSTOP);
  on_cluster("scontrol update EndTime=now+1 JobId=" + name_of_task(1));
  worker_of(2);
  on_cluster("scancel --batch --signal=USR1 " + name_of_task(2));
  kill(worker_of(3), SIGKILL);
  const pid_t doomed = worker_of(4);
  for (const pid_t process : {pid_t(std::stoi(parent_of(std::to_string(doomed)))), doomed})
    kill(process, SIGKILL);
  succeed("helmholtz " + study + "whole --jobs 1");
  wait_for_empty_queue();

  EXPECT_THAT(logs_of("study"), HasSubstr("DUE TO PREEMPTION"));
  EXPECT_THAT(log_of(1), testing::ContainsRegex("DUE TO TIME LIMIT.*Requeueing job.*finished"));
  EXPECT_THAT(log_of(2) + log_of(3), HasSubstr("Socket timed out"));
  for (const int task : {2, 3})
    EXPECT_THAT(log_of(task), testing::ContainsRegex("Requeueing job.*finished"));
  EXPECT_THAT(facts_of(name_of_task(4)), HasSubstr("JobState=FAILED"));
  EXPECT_EQ(hdf5::Node::open("study/study.h5")["free_energy"].values<double>(),
            hdf5::Node::open("whole/study.h5")["free_energy"].values<double>());
  for (int seed = 1; seed <= 200; ++seed)
    expect_same_runs(fmt::format("study/default/seed-{}", seed),
                     fmt::format("whole/default/seed-{}", seed));
}

TEST_F(Slurm, RunsTheScriptsThatAreShippedForEditing) {
  for (const char* script : {"ranks", "array"}) {
    on_cluster(fmt::format(
        "sbatch --ntasks=2 --array=1-2 {}.sbatch study bars --steps 100 --seeds 1-3 --out {}",
        source_file("jobs/").string() + script, script));
    wait_for_empty_queue();
    EXPECT_THAT(succeed(fmt::format("helmholtz status {}", script)), HasSubstr("3 finished"));
  }
}

TEST_F(Slurm, StartsTheRanksWithTheLauncherThatWasNamed) {
  write_file("launch", "#!/bin/sh\necho \"launching with $1\"\nshift\nexec mpirun \"$@\"\n");
  fs::permissions("launch", fs::perms(0755));
  const std::string train = "train bars --shards 3 --steps 5000 --out ";
  submit(train + "run --launcher './launch care'");
  succeed("helmholtz " + train + "whole");
  wait_for_empty_queue();
  EXPECT_EQ(occurrences(logs_of("run"), "launching with care"), 1);
  EXPECT_EQ(occurrences(logs_of("run"), "Finished"), 1) << "the ranks were one team";
  expect_same_runs("run", "whole");
}

TEST_F(Slurm, PutsTheUsersFlagsAboveTheSitesVariables) {
  const std::string profile =
      "SBATCH_PARTITION=urgent SBATCH_TIMELIMIT=7 SBATCH_NO_REQUEUE=1 SBATCH_ARRAY_INX=1-3 "
      "SBATCH_OUTPUT=/dev/null SBATCH_JOB_NAME=theirs";
  const std::string own =
      submit("train bars --time 0 --partition local --out run -- -H -J mine", profile);
  for (const char* fact :
       {"Partition=local ", "TimeLimit=UNLIMITED ", "Requeue=1 ", "JobName=mine ", "/run/slurm/"})
    EXPECT_THAT(facts_of(own), HasSubstr(fact));
  EXPECT_THAT(facts_of(own), testing::Not(HasSubstr("ArrayJobId")));
  const std::string usual = submit("train bars --out run -- --hold", profile);
  for (const char* fact : {"Partition=urgent ", "TimeLimit=00:07:00 "})
    EXPECT_THAT(facts_of(usual), HasSubstr(fact)) << "what the user leaves open is the site's";
  on_cluster(fmt::format("scancel {} {}", own, usual));
}

TEST_F(Slurm, RequeuesItselfWhenItWasSubmittedByARankOfAnArraysTask) {
  const std::string train =
      "train bars --steps 1e10 --shards 2 --max-time 500ms --max-requeues 1 --out ";
  write_file("inner", fmt::format("#!/bin/sh\nhelmholtz submit {0}submitted\nsbatch --ntasks=2 "
                                  "--output=by-hand.log {1} {0}by-hand\n",
                                  train, source_file("jobs/ranks.sbatch").string()));
  const std::string outer(
      trim(on_cluster("sbatch --parsable --array=5 --wrap 'srun --mpi=pmix sh inner'")));
  wait_for_empty_queue();
  EXPECT_THAT(facts_of(outer), HasSubstr("Restarts=0 "));
  for (const std::string& log : {logs_of("submitted"), read_file("by-hand.log")})
    EXPECT_THAT(
        log, testing::ContainsRegex("Requeueing job [0-9]+\n.*Resuming.*used up --max-requeues"));
}

TEST_F(Slurm, LeavesNothingWhenSbatchRefusesTheJob) {
  const std::string study =
      started.out +
      "helmholtz submit study bars --steps 10 --partition none --out new/study --seeds ";
  expect_refusal(study + "1-2", "partition");
  EXPECT_FALSE(fs::exists("new"));
  succeed("helmholtz study bars --steps 10 --out new/study --seeds 1");
  const std::string before = succeed("find new -type f | sort | xargs cksum; find new | sort");
  expect_refusal(study + "1-2", "partition");
  EXPECT_EQ(succeed("find new -type f | sort | xargs cksum; find new | sort"), before);
}

TEST_F(Slurm, RefusesRanksThatSpeakOnlyPmi2) {
  const Ended ended =
      shell(started.out + "srun --mpi=pmi2 -n 2 helmholtz train bars --shards 2 --out run");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.err, HasSubstr("use srun --mpi=pmix"));
}

using Submit = InScratch;

TEST_F(Submit, HonoursOrRefusesTheFlagsThatItPassesOn) {
  const std::string study = "helmholtz submit study bars --seeds 1-9 --dry-run --out study ";
  for (const auto& [flags, lines] : std::vector<std::pair<std::string, std::vector<std::string>>>{
           {"--time 0", {"--time=0"}},
           {"-- -t 5:00", {"--time=5", "--signal=B:USR1@30"}},
           {"--time 1h -- --time=60", {"--time=60"}},
           {"-- --ntasks 3", {"--ntasks=3"}},
           {"-- -Hn3 --array=2-8:2", {"-H", "--ntasks=3", "--array=2-8:2"}},
           {"-- -N 2 --ntasks-per-node=4", {"--ntasks=8", "-N2", "--ntasks-per-node=4"}}}) {
    const std::string script = succeed(study + flags);
    for (const std::string& line : lines) {
      EXPECT_THAT(script, HasSubstr("#SBATCH " + line + '\n')) << flags;
      EXPECT_EQ(occurrences(script, "#SBATCH " + line.substr(0, line.find('=')) +
                                        (line[1] == '-' ? "=" : "")),
                1)
          << flags;
    }
  }
  EXPECT_THAT(succeed(study + "-- -n 3"), testing::Not(HasSubstr("--array")));
  for (const char* flags :
       {"--tasks 2 -- -n 3", "--time 5 -- --time=0", "--partition a -- --part=b",
        "--account a -- -A b", "--array 2 -- -a 1-3", "--tasks 9 -- -N 2 --ntasks-per-node 4"}) {
    expect_refusal(study + flags, "contradicts");
  }
  for (const char* flags : {"-- --no-requeue", "-- --signal=TERM@5", "-- --open-mode=truncate"})
    expect_refusal(study + flags, "could not save and go on");
  expect_refusal(study + "-- --wrap=true", "would not submit this job");
  expect_refusal(study + "-- -N 2", "give --tasks");
  expect_refusal(study + "--time=-5", "not a time limit");
  expect_refusal("helmholtz submit train bars --shards 2 --dry-run --out run -- -n 3",
                 "raise --shards");
}

TEST_F(Submit, TellsItsCommandFromTheValueOfAnOption) {
  for (const char* start : {"--partition train --account evaluate --dry-run study",
                            "--dry-run --partition=train --account evaluate study"}) {
    const std::string script =
        succeed(fmt::format("helmholtz submit {} bars --seeds 1-2 --out train", start));
    for (const char* words : {"--partition=train\n", "--account=evaluate\n", " job study "})
      EXPECT_THAT(script, HasSubstr(words));
  }
  expect_refusal("helmholtz submit --partition train bars --out run",
                 "takes train, study, tune or");
}

TEST_F(Submit, ADryRunPrintsTheScriptAndWritesNothing) {
  const std::string script = succeed(
      "helmholtz submit study bars --seeds 1-99 --time 3h30m --account me --sbatch=--mem=1G "
      "--dry-run --out study -- --qos long");
  for (const char* line : {"--array=1-32\n", "--time=210\n", "--account=me\n", "--mem=1G\n",
                           "--qos=long\n", "--signal=B:USR1@120\n", "--hidden=36-4 "}) {
    EXPECT_THAT(script, HasSubstr(line));
  }
  EXPECT_FALSE(fs::exists("study"));
  expect_refusal("helmholtz submit train --data missing.csv --dry-run --out run", "missing.csv");
}

}  // namespace
}  // namespace helmholtz
