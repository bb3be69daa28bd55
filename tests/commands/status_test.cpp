// What an operator can see of runs: their histories, reasons and costs.
#include <sys/resource.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/clock.h"
#include "core/host.h"
#include "core/text.h"
#include "run/journal.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Histories = InScratch;
using Watching = InScratch;
using testing::HasSubstr;

double cpu_seconds_of_children() {
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return double(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         1e-6 * double(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

TEST_F(Histories, HaveEachStartAndStopWithItsReasonHostAndJob) {
  const std::string train = "helmholtz train bars --steps 1e10 --checkpoint-every 20ms --out run";
  shell("SLURM_JOB_ID=7 " + train + " --max-time 200ms");
  EXPECT_THAT(json_of("helmholtz status run")[0]["remark"].get<std::string>(),
              HasSubstr("--max-time"));
  for (const int signal : {SIGKILL, SIGTERM}) {
    const uint64_t saved = header_of("run").step;
    Process process(fmt::format(
        "exec env SLURM_JOB_ID=9 SLURM_ARRAY_JOB_ID=8 SLURM_ARRAY_TASK_ID={} {}", signal, train));
    ASSERT_TRUE(eventually([&] { return has_reached("run", saved + 1); }));
    process.signal(signal);
    process.wait();
  }
  std::vector<std::string> events;
  const nlohmann::json history = json_of("helmholtz status run --history");
  for (const auto& event : history) {
    events.push_back(event["event"].get<std::string>() + ' ' + event["job"].get<std::string>());
    EXPECT_EQ(event["host"], host_name());
    EXPECT_NEAR(std::stod(succeed("date +%s -d " + event["time"].get<std::string>())),
                calendar_time(), 300);
  }
  ASSERT_THAT(events, testing::ElementsAre("started 7", "stopped 7", "started 8_9", "killed 8_9",
                                           "started 8_15", "stopped 8_15"));
  EXPECT_EQ(history[2]["step"], history[1]["step"]);
  EXPECT_EQ(history[5]["step"], header_of("run").step);
  EXPECT_THAT(succeed("helmholtz status run"),
              testing::ContainsRegex("stopped: signal TERM.*--max-time"));
}

TEST_F(Histories, StayShortAndKeepTheFirstStart) {
  Logbook logbook;
  for (uint64_t step = 0; step < 500; ++step) logbook.add({.step = step});
  ASSERT_EQ(logbook.events.size(), 101);
  EXPECT_EQ(logbook.events[0].step, 0);
  EXPECT_EQ(logbook.events[1].step, 400);
}

TEST_F(Histories, NameTheArrayAndTheStepAtWhichARunDiverged) {
  EXPECT_THAT(shell("helmholtz train bars --rate 1e39 --out run").err, HasSubstr("is not finite"));
  const std::string remark = json_of("helmholtz status run")[0]["remark"];
  const std::vector<std::string> parts = split(remark, " is not finite at step ");
  ASSERT_EQ(parts.size(), 2) << remark;
  EXPECT_EQ(parts[1], std::to_string(header_of("run").step));
  EXPECT_FALSE(all_finite(hdf5::Node::open("run/run.h5")[parts[0]].values<float>()));

  State state({{"first", {{"a", 3}}}, {"second", {{"a", 3}, {"b", 20}}}}, 2);
  EXPECT_EQ(first_non_finite(state), "");
  state["second"][2][19 + 2 * state.moment_distance()] = INFINITY;
  EXPECT_EQ(first_non_finite(state), "a moment of second");
}

// The kernel's account also has each command's start and end, which a run's cannot.
TEST_F(Histories, SumProcessorAndWallTimeOverRanksAndResumes) {
  const double cpu_before = cpu_seconds_of_children();
  const double start = now();
  for (int turn = 0; turn < 2; ++turn)
    shell("helmholtz train bars --steps 1e10 --shards 2 --jobs 2 --max-time 1500ms --out run");
  const double wall = now() - start;
  const double cpu = cpu_seconds_of_children() - cpu_before;
  const auto root = hdf5::Node::open("run/run.h5");
  EXPECT_THAT(root.number("wall_seconds"), testing::AllOf(testing::Ge(3), testing::Le(wall)));
  EXPECT_THAT(root.number("cpu_seconds"), testing::AllOf(testing::Ge(0.7 * cpu), testing::Le(cpu)));
  EXPECT_EQ(json_of("helmholtz status run")[0]["cpu_seconds"], root.number("cpu_seconds"));
}

TEST_F(Watching, FollowsAStudyToItsEnd) {
  const std::string study = "helmholtz study bars --steps 2e5 --seeds 1-3 --jobs 1 --out study";
  shell(study + " --max-time 1ms");
  Process watcher("exec helmholtz status study --watch --format csv >seen");
  Process terminal(
      "exec env TERM=xterm script -qec 'helmholtz status study --watch' /dev/null >screen");
  ASSERT_TRUE(eventually([] {
    return occurrences(kernel_file("seen"), ",waiting,") == 3 &&
           occurrences(kernel_file("screen"), "3 waiting") > 0;
  }));
  succeed(study);
  EXPECT_EQ(watcher.wait().status, 0);
  EXPECT_EQ(terminal.wait().status, 0);
  EXPECT_EQ(occurrences(read_file("seen"), ",finished,"), 3);
  EXPECT_EQ(occurrences(read_file("seen"), "variant,seed"), 1);
  EXPECT_THAT(split(read_file("screen"), "\033[H\033[J").back(), HasSubstr("3 finished"));
}

}  // namespace
}  // namespace helmholtz
