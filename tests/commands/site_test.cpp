// What a real site does to a command: launchers, network file systems, clocks and limits.
#include <csignal>
#include <nlohmann/json.hpp>

#include "core/cgroup.h"
#include "core/clock.h"
#include "core/host.h"
#include "core/text.h"
#include "math/dense.h"
#include "store/lease.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Launchers = InScratch;
using NetworkFiles = InScratch;
using Limits = InScratch;
using testing::HasSubstr;
using testing::Not;

const std::string kShards = " train bars --shards 2 --steps 20000 --final-examples 500 --out ";
const std::string kTinyStudy = " study bars --steps 100 --final-examples 100 --jobs 1 --seeds ";
const std::string kLongRun = " train bars --steps 1e10 --checkpoint-every 20ms --out run";

void write_script(const fs::path& path, const std::string& lines) {
  write_file(path, "#!/bin/sh\nset -e\n" + lines + "\ntrue\n");
  fs::permissions(path, fs::perms(0755));
}

TEST_F(Launchers, LetAScriptThatIsARankRunCommandsOfItsOwn) {
  succeed("helmholtz" + kShards + "whole");
  write_script("several", "helmholtz --version\nhelmholtz" + kShards +
                              "$1\nhelmholtz evaluate $1 --samples 5");
  write_script("first-only", "[ $OMPI_COMM_WORLD_RANK = 1 ] || helmholtz" + kShards + "$1");
  write_script("each-its-own", "helmholtz" + kShards + "$1$OMPI_COMM_WORLD_RANK");
  succeed(
      "mpirun -n 1 ./several a && mpirun -n 2 ./several b && mpirun -n 2 ./first-only c && "
      "mpirun -n 2 ./each-its-own d");
  succeed("PMIX_RANK=1 OMPI_COMM_WORLD_SIZE=4 helmholtz" + kShards + "e");
  for (const char* run : {"a", "b", "c", "d0", "d1", "e"}) expect_same_runs(run, "whole");
}

TEST_F(Launchers, MakeOneTeamOfACommandBehindAWrapper) {
  write_script("wrapper", "\"$@\"");
  write_script("replaced", "exec helmholtz" + kShards + "b");
  for (const std::string& command :
       {"./wrapper helmholtz" + kShards + "a", std::string("./replaced")})
    EXPECT_EQ(occurrences(succeed("mpirun -n 2 " + command), "Finished"), 1);
}

TEST_F(Launchers, ThatCannotConnectTheirRanksAreRefused) {
  expect_refusal("PMI_SIZE=2 PMI_RANK=0 PMI_FD=9 helmholtz" + kShards + "run",
                 "2 tasks that cannot reach");
  EXPECT_FALSE(fs::exists("run"));
  succeed("PMI_SIZE=1 PMI_RANK=0 helmholtz" + kShards + "run");
}

TEST_F(NetworkFiles, KeepALiveLeaseWhateverTheHostsClocksSay) {
  Process holder("exec " + with_faults("FAULT_HOST=a FAULT_CLOCK=-3600") + kLongRun);
  ASSERT_TRUE(eventually([] { return has_reached("run", 1); }));
  const std::string ahead = with_faults("FAULT_HOST=b FAULT_CLOCK=3600");
  expect_refusal(ahead + kLongRun + " --max-time 5s", "in use by");
  EXPECT_EQ(json_of(ahead + " status run")[0]["state"], "running");
  holder.kill_all();
  holder.wait();
  succeed("touch -d '2 minutes ago' run/run.lease.1");
  EXPECT_EQ(
      shell(with_faults("FAULT_HOST=b FAULT_CLOCK=-3600") + kLongRun + " --max-time 50ms").status,
      75);
}

// It is suspended at the worst moment: it has looked at its lease, and is about to rename.
TEST_F(NetworkFiles, TakeNothingMoreFromAHolderThatLostItsLease) {
  const std::string train =
      " train bars --steps 3e5 --snapshot-every 5e4 --checkpoint-every 10ms --out run";
  for (const char* file : {"run.h5", "run.previous.h5", "step-"}) {
    fs::remove_all("run");
    Process suspended("exec " +
                      with_faults(fmt::format("FAULT_HOST=a FAULT='rename /{} pause 1 1'", file)) +
                      train);
    ASSERT_TRUE(eventually([&] {
      return kernel_file(fmt::format("/proc/{}/stat", suspended.id())).find(") T ") !=
             std::string::npos;
    }));
    succeed("touch -d '2 minutes ago' run/run.lease.1; helmholtz" + train);
    const std::string list = "find run -type f -printf '%p %i %T@\\n' | sort";
    const std::string before = succeed(list);
    suspended.signal(SIGCONT);
    EXPECT_THAT(suspended.wait().err, HasSubstr("another job has taken over")) << file;
    EXPECT_EQ(succeed(list), before) << file;
  }
}

TEST_F(NetworkFiles, AreTriedAgainAfterErrorsThatPass) {
  succeed("helmholtz" + kTinyStudy + "1-2 --out whole");
  for (const char* fault : {"open /study.h5 ESTALE 0 3", "read /study.h5 ESTALE 3 2",
                            "stat /study.h5 ESTALE 0 2", "open /run.h5 ESTALE 0 2",
                            "read /run.h5 EIO 1 2", "open .lease. EIO 0 3", "read .lease. EIO 0 3",
                            "list /seed-2 EIO 0 2", "write run.h5 EIO 0 2", "flush run.h5 EIO 0 1",
                            "link . lost 0 99", "rename . lost 0 99", "mkdir /seed-2 lost 0 1"}) {
    succeed("rm -rf study calls; helmholtz" + kTinyStudy + "1 --out study");
    const Ended ended =
        shell(with_faults(fmt::format("FAULT='{}' FAULT_LOG=calls timeout -s KILL 30", fault)) +
              kTinyStudy + "1-2 --checkpoint-every 1ms --out study");
    EXPECT_EQ(ended.status, 0) << fault;
    EXPECT_EQ(ended.err, "") << fault;
    EXPECT_TRUE(fs::exists("calls")) << fault << " was never dealt";
    ASSERT_THAT(ended.out, HasSubstr("2 finished")) << fault;
    expect_same_runs("study/default/seed-2", "whole/default/seed-2");
    EXPECT_EQ(succeed("find study -name '*lease*' -o -name '*.partial'"), "") << fault;
  }
}

TEST_F(NetworkFiles, ThatKeepFailingAreNotCalledDamaged) {
  succeed("helmholtz" + kTinyStudy + "1 --out study");
  const Ended ended = shell(with_faults("FAULT='read /study.h5 EIO 0 9999'") + " status study");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err,
              testing::AllOf(HasSubstr("Input/output error"), Not(HasSubstr("damaged"))));
}

TEST_F(NetworkFiles, LetASignalStopTheWaitForTheStudysLease) {
  succeed("helmholtz" + kTinyStudy + "1 --out study");
  const auto held = Lease::claim("study/study.h5");
  for (const std::string& command :
       {kTinyStudy + "1-2 --out study", std::string(" evaluate study --samples 2")}) {
    fs::remove("calls");
    Process waiting("exec " + with_faults("FAULT='open study.lease. EIO 0 0' FAULT_LOG=calls") +
                    command);
    ASSERT_TRUE(eventually([] { return fs::exists("calls"); }));
    waiting.signal(SIGTERM);
    ASSERT_TRUE(eventually([&] { return birth_of(std::to_string(waiting.id())).empty(); }, 5));
    EXPECT_EQ(waiting.wait().status, 75);
  }
}

// As SLURM lays them out, with the limit on the job and none on its task.
void make_cgroups(int version, const std::string& bytes) {
  const std::string mount = fs::absolute("groups");
  fs::remove_all(mount);
  fs::create_directories(mount + "/slurm/job_7/task_0");
  fs::create_directories("proc");
  const bool old = version == 1;
  write_file("proc/cgroup", old ? "5:cpuset:/other\n4:cpu,memory:/slurm/job_7/task_0\n0::/\n"
                                : "0::/slurm/job_7/task_0\n");
  write_file("proc/mountinfo",
             fmt::format("22 1 8:1 / / rw - ext4 /dev/sda rw\n30 22 0:26 / {} rw shared:9 - {}\n",
                         mount, old ? "cgroup cgroup rw,cpu,memory" : "cgroup2 cgroup2 rw"));
  const char* name = old ? "/memory.limit_in_bytes" : "/memory.max";
  write_file(mount + "/slurm/job_7" + name, bytes + '\n');
  write_file(mount + "/slurm/job_7/task_0" + name, old ? "9223372036854771712\n" : "max\n");
}

TEST_F(Limits, OfTheJobsCgroupAreNamedWhenAModelCannotFit) {
  const std::string limited = with_faults("FAULT_PROC=proc");
  for (const int version : {1, 2}) {
    make_cgroups(version, "100000000");
    expect_refusal(limited + " train bars --hidden 30000 --steps 1 --out large",
                   version == 1 ? "job_7/memory.limit_in_bytes) allows 0.10 GB"
                                : "job_7/memory.max) allows 0.10 GB");
    succeed(limited + " train bars --steps 1 --out small");
  }
}

TEST_F(Limits, OfMemoryAreSharedByAJobsProcesses) {
  make_cgroups(2, "100000000");
  const std::string study =
      with_faults("FAULT_PROC=proc") +
      " study bars --hidden 6000 --steps 1 --final-examples 10 --seeds 1-2 --out study";
  for (const std::string& two : {"mpirun -n 2 " + study, study + " --jobs 2"}) {
    const Ended ended = shell(two);
    EXPECT_EQ(ended.status, 2);
    EXPECT_THAT(ended.err, HasSubstr("in each of 2 processes"));
  }
  EXPECT_THAT(succeed(study), HasSubstr("2 finished")) << "by default it starts only what fits";
}

TEST_F(Limits, OfProcessorTimeAreReadFromEitherVersionOfCgroups) {
  make_cgroups(2, "max");
  write_file("groups/slurm/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores("proc").value, INFINITY);
  EXPECT_EQ(cgroup_memory_bytes("proc").value, INFINITY);
  write_file("groups/slurm/job_7/cpu.max", "300000 100000\n");
  EXPECT_EQ(cgroup_cores("proc").value, 3);
  make_cgroups(1, "1");
  write_file("groups/cpu.cfs_quota_us", "-1\n");
  write_file("groups/slurm/cpu.cfs_quota_us", "75000\n");
  write_file("groups/slurm/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(cgroup_cores("proc").value, 1.5);
}

TEST_F(Limits, OnAddressSpaceNeverHangACommand) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the address sanitizer reserves terabytes";
#endif
  const std::string limited = "timeout -s KILL 20 prlimit --as=200000000 helmholtz ";
  EXPECT_THAT(succeed(limited + "--version"), HasSubstr("helmholtz"));
  write_real_table("table.csv", 300, 20);
  expect_refusal(limited + "train --model energy --data table.csv --steps 5 --out run",
                 "ulimit -v");
}

TEST_F(Limits, NoThreadIsStartedButTheHeartbeatAndEveryCoreIsKept) {
  const Process process("exec env OPENBLAS_NUM_THREADS=8 helmholtz" + kLongRun);
  ASSERT_TRUE(eventually([] { return has_reached("run", 1); }));
  EXPECT_EQ(entries_of(fmt::format("/proc/{}/task", process.id())).size(), 2);
  EXPECT_EQ(succeed(fmt::format("grep Cpus_allowed: /proc/{}/status", process.id())),
            succeed("grep Cpus_allowed: /proc/self/status"));
}

// dsyevd asks for 1 + 6 n + 2 n^2 numbers, which passes 2^31 - 1 at 32,767.
TEST_F(Limits, OfLapacksCountsAreRefusedBeforeAnyWork) {
  EXPECT_NO_THROW(check_eigensystem_size(32'766));
  write_real_table("wide.csv", 12, 32'767);
  expect_refusal("helmholtz train --model energy --data wide.csv --out run",
                 "too large for LAPACK");
}

}  // namespace
}  // namespace helmholtz
