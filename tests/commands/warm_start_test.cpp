// --from
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "store/survey.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using WarmStarts = InScratch;
using testing::HasSubstr;

double validation_figure(const fs::path& run, const char* figure = "log_likelihood") {
  return value_of(RunFile(run_file_in(run)).results().at("valid"), figure);
}

uint32_t parameters_of(const fs::path& run) {
  return RunFile(run_file_in(run)).checksum(Parameters::best);
}

TEST_F(WarmStarts, GoOnFromARunThatCannotBeExtendedAndRecordIt) {
  write_binary_table("table.csv", 400);
  const std::string train =
      "helmholtz train --data table.csv --hidden 8-4 --batch 20 --out first --steps ";
  succeed(train + "150");
  expect_refusal(train + "999", "give --from first and a new --out");
  succeed("helmholtz train --from first --rate 0 --steps 1 --out still");
  EXPECT_EQ(parameters_of("still"), parameters_of("first"));
  EXPECT_EQ(validation_figure("still"), validation_figure("first")) << "on the same held-out rows";

  const std::string further = "helmholtz train --from first --steps 9000 --lateral data --out ";
  EXPECT_EQ(shell(further + "broken --max-time 50ms").status, 75);
  succeed(further + "broken && " + further + "second");
  expect_same_runs("broken", "second");
  EXPECT_GT(validation_figure("second"), validation_figure("first") + 2);
  const auto root = hdf5::Node::open("second/run.h5");
  EXPECT_TRUE(fs::equivalent(root.text("parent"), "first"));
  EXPECT_EQ(root.integer("parent_step"), 150);
  succeed("helmholtz settings second > again.ini && helmholtz train again.ini --out again");
  expect_same_runs("again", "second");

  succeed("rm -r first && helmholtz evaluate second --samples 5 && helmholtz report second && " +
          train + "151");
  EXPECT_THAT(read_file("second/report.html"), HasSubstr("which had taken 150 steps"));
  expect_refusal(further + "second", "other parameters than --from now holds");
}

TEST_F(WarmStarts, ReadNewDataByTheParentsColumnsAndScale) {
  std::string old_rows = "id,a,b,c\n";
  std::string new_rows = "c,a,b\n";
  for (int r = 0; r < 60; ++r) {
    old_rows += fmt::format("x{},{},{},{}\n", r, r % 11, r * 3 % 11, r * 7 % 11);
    new_rows += fmt::format("{},{},{}\n", r % 2 + 6, r % 3 + 2, r % 4 + 4);
  }
  write_file("old.csv", old_rows);
  write_file("new.csv", new_rows);
  write_file("narrow.csv", "a,b\n1,9\n4,8\n");
  succeed(
      "helmholtz train --data old.csv --drop-columns id --binarize threshold --steps 50 --out "
      "first");
  succeed("helmholtz train --from first --data new.csv --holdout 0 --out second");
  const Profile profile = RunFile("second/run.h5").profile();
  EXPECT_EQ(profile.schema, RunFile("first/run.h5").profile().schema);
  EXPECT_THAT(profile.means, testing::ElementsAre(0, 0.5, 1)) << "above 5, in the order a, b, c";
  succeed("helmholtz evaluate second --samples 5");
  expect_refusal("helmholtz train --from first --data narrow.csv --out third", "narrow.csv");
  for (const auto& [options, words] : std::map<std::string, std::string>{
           {"--threshold 2", "--threshold was 5"},
           {"--hidden 5", "--hidden was"},
           {"--hidden-bias 1", "--hidden-bias was"},
           {"--model energy", "the Helmholtz machine"},
           {"--data-seed 1", "would now be held out"},
           {"--data new.csv --valid old.csv", "would now be held out"}})
    expect_refusal("helmholtz train --from first --out third " + options, words);
  expect_refusal("helmholtz train --from first --out first", "started from no other run");
  expect_refusal("helmholtz train --from nowhere --out third", "--from");
  EXPECT_FALSE(fs::exists("third"));
}

TEST_F(WarmStarts, KeepTheCodingOfTypedColumnsAndTakeGapsAfterBits) {
  std::string typed = "kind,size\n";
  std::string fewer = "kind,size\n";
  std::string bits = "a,b\n";
  std::string gaps = "a,b\n";
  for (int r = 0; r < 90; ++r) {
    typed += fmt::format("{},{}\n", std::array{"ant", "bee", "cat"}.at(r % 3), 0.37 * (r * r % 41));
    fewer += fmt::format("{},{}\n", r % 2 == 0 ? "cat" : "bee", 0.37 * (r % 7));
    bits += fmt::format("{},{}\n", r % 2, r % 3 % 2);
    gaps += fmt::format("{},{}\n", r % 5 == 0 ? "NA" : "1", r % 2);
  }
  for (const auto& [old_rows, new_rows] : {std::pair(typed, fewer), {bits, gaps}}) {
    write_file("old.csv", old_rows);
    write_file("new.csv", new_rows);
    succeed(
        "rm -rf first second && helmholtz train --data old.csv --steps 100 --out first && "
        "helmholtz train --from first --data new.csv --rate 0 --out second && helmholtz report "
        "second");
    const auto likelihood_under = [](const std::string& run) -> double {
      return json_of("helmholtz evaluate --data new.csv --samples 50 " +
                     run)["log_likelihood_nats"];
    };
    EXPECT_NEAR(likelihood_under("second"), likelihood_under("first"), 1e-6);
  }
}

TEST_F(WarmStarts, RememberTheRowsThatAnyEarlierRunLearned) {
  write_binary_table("all.csv", 400);
  succeed(
      "head -n 200 all.csv > old.csv && tail -n 200 all.csv > new.csv && helmholtz train --data "
      "old.csv --steps 10 --out first && helmholtz train --from first --data new.csv --out second");
  for (const std::string options : {"--valid old.csv", "--data old.csv --data-seed 5"})
    expect_refusal("helmholtz train --from second --out third " + options, "would now be held out");
  succeed("helmholtz train --from second --data old.csv --out third");
  const RunIdentity second = RunFile("second/run.h5").identity();
  EXPECT_EQ(
      basis_of_data(second,
                    fingerprint_part(RunFile("first/run.h5").identity().fingerprint, "data"), "")
          .role,
      DataRole::train);
}

TEST_F(WarmStarts, KeepTheWhiteningOfAnEnergyModel) {
  write_real_table("all.csv", 900, 4);
  succeed("head -n 300 all.csv > old.csv && tail -n 600 all.csv > new.csv");
  succeed(
      "helmholtz train --model energy --objective score-matching --data old.csv --steps 30 --out "
      "first");
  succeed("helmholtz train --from first --rate 0 --steps 1 --out still");
  EXPECT_NEAR(validation_figure("still", "score_matching_loss"),
              validation_figure("first", "score_matching_loss"), 1e-5);
  const std::string options = " train --from first --data new.csv --steps 600 --shards 2 --out ";
  succeed("helmholtz" + options + "second --jobs 1 && mpirun -n 2 helmholtz" + options + "ranks");
  expect_same_runs("second", "ranks");
  const auto whitening_of = [](const char* file) {
    return hdf5::Node::open(file)["whitening/matrix"].values<float>();
  };
  EXPECT_EQ(whitening_of("second/run.h5"), whitening_of("first/run.h5"));
  succeed(
      "helmholtz train --from second --objective likelihood --steps 20 --out third && helmholtz "
      "report third");
  EXPECT_EQ(RunFile("third/run.h5").identity().parent.training_rows.at(0),
            fitted_rows_of(RunFile("first/run.h5").identity()));
}

TEST_F(WarmStarts, GiveEachRunOfAStudyItsOwnParent) {
  write_binary_table("table.csv", 200);
  const std::string study = "helmholtz study --data table.csv --steps 40 --out first ";
  succeed(study + "--seeds 1-2 --sweep hidden=4,6 && " + study + "--seeds 3 --sweep hidden=8");
  const std::string still = "helmholtz study --rate 0 --steps 1 --from ";
  EXPECT_THAT(succeed(still + "first --out second"), HasSubstr("5 finished"));
  for (const std::string run : {"hidden=4/seed-1", "hidden=6/seed-2", "hidden=8/seed-3"})
    EXPECT_EQ(parameters_of("second/" + run), parameters_of("first/" + run)) << run;
  EXPECT_THAT(succeed(still + "first --out second"), HasSubstr("5 finished"));
  succeed(still + "first/hidden=6 --out variant && " + still +
          "first/hidden=6/seed-1 --seeds 7-8 --out one");
  EXPECT_EQ(parameters_of("variant/default/seed-2"), parameters_of("first/hidden=6/seed-2"));
  EXPECT_EQ(parameters_of("one/default/seed-8"), parameters_of("first/hidden=6/seed-1"));
  expect_refusal(still + "first/hidden=6/seed-2 --seeds 7-8 --out one", "other parameters");
  expect_refusal(still + "first --hidden 5 --out third", "no finished run");
  expect_refusal("helmholtz train --from first --out third", "--from sweeps over hidden");
  EXPECT_EQ(shell(study + "--seeds 4 --sweep hidden=4 --max-time 1ms").status, 75);
  expect_refusal(still + "first --out third", "finish the study first");
}

}  // namespace
}  // namespace helmholtz
