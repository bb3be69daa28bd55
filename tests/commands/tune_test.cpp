#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/clock.h"
#include "core/text.h"
#include "math/random.h"
#include "search/tournament.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

class Tuning : public InScratch {
 protected:
  void SetUp() override {
    InScratch::SetUp();
    write_binary_table("table.csv", 400);
  }

  static void expect_same_searches(const fs::path& a, const fs::path& b) {
    Tournament first(a);
    Tournament second(b);
    for (const Heat heat : heats_of(first.search.trials)) {
      ASSERT_TRUE(first.cost_of(heat) && second.cost_of(heat));
      EXPECT_EQ(first.values_in(heat), second.values_in(heat));
      EXPECT_EQ(first.cost_of(heat), second.cost_of(heat));
    }
    EXPECT_EQ(read_file(a / "best.ini"), read_file(b / "best.ini"));
    for (const uint64_t seed : first.search.seeds) {
      const std::string run = fmt::format("best/default/seed-{}", seed);
      expect_same_runs(a / run, b / run);
    }
  }

  const std::string small = " tune --data table.csv --hidden 8 --batch 20 --seeds 1-2 ";
  const std::string search = small + "--steps 900 --search rate=log:1e-6:0.3 --search lasso=0:0.5 ";
};

TEST_F(Tuning, FindsAGoodRateFarFromItsStartAndLeavesWhatTrainAndStudyTake) {
  const std::string options =
      " --data table.csv --hidden 8 --batch 20 --optimizer sgd --steps 900 ";
  EXPECT_THAT(succeed("helmholtz tune" + options +
                      "--search rate=log:1e-4:100 --trials 18 --seeds 3-4 --out tuned"),
              testing::AllOf(HasSubstr("The best of 18 trials"), HasSubstr("2 finished")));
  succeed("helmholtz study" + options +
          "--eval-samples 100 --sweep rate=0.01,0.1,0.3,1,3,10 --seeds 3-4 --out grid");
  const auto grid = json_of("helmholtz summary grid");
  const double tuned = json_of("helmholtz summary tuned")["variants"][0]["median"];
  const double by_default = grid["variants"][0]["median"];
  const double gain_of_grid = grid["best_validation_median"].get<double>() - by_default;
  EXPECT_GT(gain_of_grid, 5);
  EXPECT_GT(tuned - by_default, 0.9 * gain_of_grid);
  succeed(
      "helmholtz train tuned/best.ini --out one && helmholtz study tuned/best.ini --seeds 4 --out "
      "more");
  expect_same_runs("one", "tuned/best/default/seed-3");
  expect_same_runs("more/default/seed-4", "tuned/best/default/seed-4");
}

TEST_F(Tuning, PromotesTheBestOfEachGroupAndNeverMeasuresTheTestSplit) {
  write_binary_table("test.csv", 60);
  succeed("helmholtz" + search + "--trials 12 --test test.csv --out tuned");
  const auto validation_of = [](size_t trial, size_t round) {
    const fs::path path = fmt::format("tuned/trial-{:03}/round-{}/run.h5", trial, round);
    if (!fs::exists(path)) return -double(INFINITY);
    const RunFile file(path);
    EXPECT_EQ(file.header().steps, 100 * std::pow(3, round - 1));
    EXPECT_THAT(file.identity().fingerprint, HasSubstr("test=none"));
    return value_of(file.results().at("valid"), "log_likelihood");
  };
  for (size_t trial = 1; trial <= 12; ++trial) {
    const auto is_best_among = [&](size_t group, size_t round) {
      const size_t first = (trial - 1) / group * group + 1;
      for (size_t other = first; other < first + group; ++other) {
        if (validation_of(other, round) > validation_of(trial, round)) return false;
      }
      return true;
    };
    EXPECT_EQ(std::isfinite(validation_of(trial, 2)), is_best_among(3, 1)) << trial;
    EXPECT_EQ(std::isfinite(validation_of(trial, 3)), is_best_among(9, 2)) << trial;
  }
  EXPECT_TRUE(RunFile("tuned/best/default/seed-1/run.h5").results().contains("test"));
  EXPECT_EQ(json_of("helmholtz evaluate tuned --ensemble --samples 5")["members"],
            json_of("helmholtz evaluate tuned/best --ensemble --samples 5")["members"]);
  expect_refusal("helmholtz tune --from tuned --search rate=0.1,0.2 --out further",
                 "starts from one run");
  succeed("helmholtz" + search + "--trials 12 --out blind");
  EXPECT_EQ(split(read_file("tuned/best.ini"), "\n")[0],
            split(read_file("blind/best.ini"), "\n")[0]);
}

TEST_F(Tuning, GivesTheSameBitsOnAnyWorkersThoughItIsKilledAtRandom) {
  const std::string options = search + "--trials 20 --checkpoint-every 5ms --out ";
  const double start = now();
  succeed("helmholtz" + options + "whole --jobs 1");
  const double seconds = now() - start;
  succeed("mpirun -n 3 helmholtz" + options + "ranks");
  expect_same_searches("whole", "ranks");
  Stream stream(1, Purpose::test_data, 0, 0);
  for (const std::string jobs : {"1", "3"}) {
    const std::string command =
        fmt::format("exec helmholtz{}killed-{} --jobs {}", options, jobs, jobs);
    size_t kills = 0;
    for (; kills < 12; ++kills) {
      Process process(command);
      sleep_for(0.02 + stream.uniform() * std::min(seconds, 1.0) / 10);
      process.kill_all();
      if (process.wait().status == 0) break;
    }
    EXPECT_GE(kills, 2);
    succeed(command);
    expect_same_searches("whole", "killed-" + jobs);
  }
}

TEST_F(Tuning, TakesMoreTrialsAndSeedsLaterAsIfTheyHadBeenAskedForAtOnce) {
  succeed("helmholtz" + search + "--trials 1 --out grown");
  const std::string first = read_file("grown/best/default/seed-1/run.h5");
  succeed("helmholtz" + search + "--trials 11 --out grown");
  const auto written = fs::last_write_time("grown/trial-005/round-1/run.h5");
  for (const char* folder : {"grown", "whole"})
    succeed("helmholtz" + replace_all(search, "1-2", "1-3") + "--trials 19 --out " + folder);
  expect_same_searches("grown", "whole");
  EXPECT_EQ(fs::last_write_time("grown/trial-005/round-1/run.h5"), written);
  const fs::path aside =
      fs::exists("grown/best-before-11-trials") ? "best-before-11-trials" : "best-before-19-trials";
  EXPECT_TRUE(read_file("grown" / aside / "default/seed-1/run.h5") == first);
  EXPECT_THAT(succeed("helmholtz" + search + "--out grown"), HasSubstr("best of 19 trials"));
  expect_refusal("helmholtz" + search + "--momentum 0.5 --out grown", "--momentum was 0.9");
  expect_refusal("helmholtz" + small + "--steps 900 --out grown",
                 "holds a search over lasso=0:0.5");
  expect_refusal("helmholtz" + replace_all(search, "900", "999") + "--out grown", "other --steps");
  expect_refusal("helmholtz study bars --seeds 1 --out grown", "holds a search");
  expect_refusal("helmholtz sample grown --count 1 --out a.csv", "grown/best");
}

TEST_F(Tuning, GoesOnWithOtherGroupsWhileOneTrialIsHeldUp) {
  const std::string command = "exec helmholtz" + search + "--trials 27 --jobs 1 --out tuned";
  EXPECT_EQ(shell(command + " --max-time 1ms").status, 75);
  EXPECT_THAT(succeed("helmholtz status tuned"), HasSubstr("41 waiting"));
  make_folder("tuned/trial-002/round-1");
  auto lease = Lease::claim("tuned/trial-002/round-1/run.h5");
  Process process(command);
  for (const char* trial : {"009", "012", "027"})
    EXPECT_TRUE(
        eventually([&] { return has_reached(fmt::format("tuned/trial-{}/round-1", trial), 100); }));
  EXPECT_THAT(succeed("helmholtz status tuned"),
              testing::ContainsRegex("trial 2, round 1: lasso.*running"));
  succeed("helmholtz report tuned");
  EXPECT_THAT(read_file("tuned/report.html"), HasSubstr("has no winner yet"));
  expect_refusal("helmholtz summary tuned", "no winner yet");
  lease.reset();
  EXPECT_THAT(succeed("helmholtz status tuned --watch"), HasSubstr("\n41 finished"));
  EXPECT_EQ(process.wait().status, 0);
}

TEST_F(Tuning, HasASpaceForEachFamilyLessWhatIsGiven) {
  const auto space_of = [](const std::string& options, const std::string& folder) {
    succeed(fmt::format("helmholtz tune {} --seeds 1 --out {}", options, folder));
    return fmt::format("{}", fmt::join(read_search(folder).space.texts(), " "));
  };
  EXPECT_THAT(space_of("--data table.csv --steps 18 --trials 12", "all"),
              testing::ContainsRegex("rate=log.*hidden=.*lateral=none,data.*lateral-lasso=log"));
  EXPECT_THAT(space_of("--data table.csv --steps 18 --trials 2 --lateral none --rate 0.01", "some"),
              testing::MatchesRegex("hidden=[-,0-9]* lasso=log[:.0-9]*"));
  write_real_table("reals.csv", 200, 3);
  EXPECT_THAT(
      space_of("--model energy --objective score-matching --data reals.csv --steps 18 --trials 4",
               "energy"),
      testing::ContainsRegex("rate=log.*hidden=3,6"));
}

TEST_F(Tuning, SharesATrialsShardsAmongRanks) {
  const std::string options = search + "--shards 2 --trials 4 --out ";
  succeed("helmholtz" + options + "local --jobs 1 && mpirun -n 3 helmholtz" + options + "ranks");
  expect_same_searches("local", "ranks");
}

TEST_F(Tuning, PassesOverDivergedTrialsAndFailsIfAllDiverge) {
  succeed("helmholtz" + small +
          "--steps 90 --search rate=1e39,0.01,1e38,1e40 --trials 9 --out some");
  EXPECT_THAT(read_file("some/best.ini"), HasSubstr("The best of 4 trials: rate=0.01"));
  const auto totals = json_of("helmholtz summary some --by algorithm")["results"][0];
  EXPECT_EQ(totals["group_runs"], 4 + 2 + 2);
  EXPECT_EQ(totals["group_diverged"], 3 + 1);
  const Ended ended = shell("helmholtz" + small + "--steps 90 --search rate=1e39,1e40 --out all");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, HasSubstr("diverged: search over lower rates"));
  succeed("helmholtz status all --watch && helmholtz report all");
}

TEST_F(Tuning, RefusesWhatItCouldNotRankBeforeItWritesAnything) {
  for (const auto& [options, words] :
       std::map<std::string, std::string>{{"--holdout 0", "validation split"},
                                          {"--search holdout=0.1:0.5", "could not be ranked"},
                                          {"--search eval-samples=5,50", "could not be ranked"},
                                          {"--search lateral-lasso=0.1:1", "no effect"},
                                          {"--search rate=0.1:1 --rate 0.1", "is searched"},
                                          {"--search rate=0.1:1 --search rate=1:2", "is searched"},
                                          {"--search samples=1:99 --algorithm vimco", "at least 2"},
                                          {"--seed 3", "--seeds"},
                                          {"--trials 0", "--trials"},
                                          {"--test missing.csv", "missing.csv"},
                                          {"--lateral none --rate 0.1 --lasso 0", "already set"}})
    expect_refusal("helmholtz" + small + options + " --out tuned", words);
  expect_refusal("helmholtz tune bars-ablation --out tuned", "give --search");
  EXPECT_FALSE(fs::exists("tuned"));
}

}  // namespace
}  // namespace helmholtz
