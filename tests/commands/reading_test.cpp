// What the commands make of users' files, from training to later use.
#include <nlohmann/json.hpp>

#include "store/trained_model.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

class Reading : public InScratch {
 protected:
  void SetUp() override {
    InScratch::SetUp();
    copy_fault_inputs();
  }

  static Rows recognized(const std::string& arguments) {
    succeed("helmholtz recognize " + arguments + " --out out.npy");
    return rows_in("out.npy");
  }
};

TEST_F(Reading, SaysInOneLineWhatItTook) {
  const Ended ended =
      shell("helmholtz train --data hash-in-quotes.csv --drop-columns note --steps 5 --out run");
  EXPECT_THAT(
      ended.err,
      testing::EndsWith(
          "hash-in-quotes.csv: 100 rows of 4 columns; passed over the header, column 'note'\n"));
  for (const char* command : {"evaluate run", "recognize run --out a.npy",
                              "study --drop-columns note --steps 5 --seeds 1-3 --out study"})
    EXPECT_EQ(occurrences(shell(fmt::format("helmholtz {} --data hash-in-quotes.csv", command)).err,
                          "100 rows of 4"),
              1)
        << command;
}

TEST_F(Reading, HoldsALaterFileToTheTrainingFilesLayout) {
  succeed(
      "helmholtz train --model energy --data ids-train.csv --drop-columns last --steps 200 --out "
      "run && rm ids-train.csv "
      "&& cut -d, -f2- ids-later.csv >plain.csv && head -n 2 ids-later.csv >short.csv");
  const Rows expected = recognized("run --output energy --data plain.csv");
  EXPECT_EQ(recognized("run --output energy --data ids-later.csv"), expected);
  expect_refusal("helmholtz recognize run --data short.csv --out out.npy", "--index yes");
  EXPECT_NEAR(recognized("run --output energy --data short.csv --index yes")[1][0], expected[1][0],
              1e-5);
}

TEST_F(Reading, AsksAboutIdsInAnyStepsAndACountLineAsWideAsTheRows) {
  for (const char* ids : {"10 2 70", "100 -1 70"}) {
    succeed(fmt::format("seq {} | awk '{{ print $1 \",\" sin(NR) }}' >ids.csv", ids));
    EXPECT_THAT([] { rows_in("ids.csv"); }, refuses("--index yes"));
  }
  EXPECT_THAT([] { rows_of("100,3,0\n6,4,9\n0,8,5\n1,1,2\n9,3,3\n4,0,7\n"); },
              refuses("--header yes"));
}

TEST_F(Reading, AsksWhetherAFirstRowIsAHeader) {
  const std::string train =
      "helmholtz train --model energy --data likert-no-header.csv --steps 5 --out run";
  expect_refusal(train, "--header yes or --header no");
  EXPECT_THAT(succeed(train + " --header no 2>&1"), HasSubstr("50 rows of 3 columns"));
  EXPECT_EQ(json_of("helmholtz evaluate run --data likert-no-header.csv --samples 1")["examples"],
            50);
}

TEST_F(Reading, NeverErasesAColumnOfATable) {
  const Rows table = rows_in("mixed-scales.csv");
  for (const std::string how : {"threshold", "once", "afresh"}) {
    succeed(fmt::format(
        "helmholtz train --data mixed-scales.csv --binarize {0} --holdout 0 --steps 5 --out {0}",
        how));
    const TrainedModel model = open_trained(how, Parameters::best);
    DataLoader loader;
    const Examples later = examples_for(model, loader, {"mixed-scales.csv"}).examples;
    for (size_t r = 0; r < table.size(); ++r) {
      for (size_t c = 0; c < 4; ++c) ASSERT_EQ(get_bit(later.bits[r], c), table[r][c] == 1) << how;
    }
    EXPECT_NEAR(model.profile.means[4], 0.5, 0.1) << how;
    succeed(fmt::format(
        "helmholtz settings {0} >{0}.ini && helmholtz train {0}.ini --out again-{0}", how));
    expect_same_runs(how, "again-" + how);
  }
  expect_refusal(
      "helmholtz train --data mixed-scales.csv --binarize threshold --threshold 40 --out run",
      "such as 'smokes'");
}

TEST_F(Reading, RefusesALaterFileOnAnotherScale) {
  for (const std::string how : {"threshold", "once"}) {
    const std::string train = fmt::format("helmholtz train --binarize {} --steps 5 --data ", how);
    succeed(fmt::format(
        "rm -rf bytes unit; {0} grey-train.npy --out bytes && {0} grey-later-0-to-1.npy --out unit",
        train));
    expect_refusal("helmholtz evaluate bytes --data grey-later-0-to-1.npy",
                   "from 0 to 1, and the training data's from 0 to 255");
    expect_refusal("helmholtz evaluate unit --data grey-train.npy",
                   "from 0 to 255, and the training data's from 0 to 1");
    expect_refusal(train + "grey-train.npy --test grey-later-0-to-1.npy --out both", "one scale");
  }
  succeed("helmholtz sample bytes --count 50 --out bits.npy");
  DataLoader loader;
  EXPECT_EQ(
      fingerprint_of(
          examples_for(open_trained("bytes", Parameters::best), loader, {"bits.npy"}).examples),
      fingerprint_of(read_examples("bits.npy", {.binary = true})));
}

TEST_F(Reading, AveragesARowsOutputsOverItsBinarization) {
  write_file("grey.csv", "0,10,3,8\n10,0,5,1\n2,9,10,0\n7,4,0,10\n");
  write_file("row.csv", "3,8,5,1\n3,8,5,1\n");
  succeed(
      "helmholtz train --data grey.csv --binarize afresh --holdout 0 --hidden 3-2 "
      "--initial-weights 4 --hidden-bias 0 "
      "--recognition-bias 0 --steps 5 --out run");
  const State parameters = RunFile("run/run.h5").parameters(Parameters::best);
  const Machine machine = machine_in(parameters);
  double cost = 0;
  std::vector<double> activities(2);
  for (Word bits = 0; bits < 16; ++bits) {
    double chance = 1;
    for (size_t c = 0; c < 4; ++c) {
      const double on = std::array{0.3, 0.8, 0.5, 0.1}[c];
      chance *= get_bit(&bits, c) ? on : 1 - on;
    }
    cost += chance * reference::free_energy(machine, bits) / std::log(2);
    for (size_t unit = 0; unit < 2; ++unit)
      activities[unit] += chance * reference::activity(machine, bits, 2, unit);
  }
  const Rows costs = recognized("run --data row.csv --output cost --samples 100000");
  EXPECT_EQ(costs[0], costs[1]);
  EXPECT_NEAR(costs[0][0], cost, 0.04);
  EXPECT_THAT(recognized("run --data row.csv --layer 2 --samples 100000")[0],
              testing::Pointwise(testing::DoubleNear(0.005), activities));
}

TEST_F(Reading, GivesTheActivitiesOfAFloat64Reference) {
  write_binary_table("table.csv", 40, 5);
  succeed(
      "helmholtz train --data table.csv --hidden 4-3-2 --initial-weights 4 --recognition-bias 0 "
      "--steps 20 --out run");
  const State parameters = RunFile("run/run.h5").parameters(Parameters::best);
  const Examples rows = read_examples("table.csv", {.binary = true});
  for (size_t layer = 1; layer <= 3; ++layer) {
    const Rows found = recognized(fmt::format("run --data table.csv --layer {} {}", layer,
                                              layer > 1 ? "--samples 50000" : ""));
    for (size_t r = 0; r < found.size(); ++r) {
      for (size_t unit = 0; unit < found[r].size(); ++unit)
        EXPECT_NEAR(found[r][unit],
                    reference::activity(machine_in(parameters), *rows.bits[r], layer, unit),
                    layer > 1 ? 0.008 : 1e-5);
    }
  }
}

// Each column is on half of the time, by itself. One fixed draw of so few rows would be learned by
// heart.
TEST_F(Reading, DrawsGreyRowsAfreshAtEachVisit) {
  write_file("grey.csv", "1,1,1,1,1,1,1,1\n1,1,1,1,1,1,1,1\n");
  const auto distinct_samples = [](const std::string& how) {
    succeed(
        fmt::format("helmholtz train --data grey.csv --binarize {0} --white 2 --holdout 0 --lasso "
                    "0 --prior-rows 0 --hidden 4 --out {0} "
                    "&& helmholtz sample {0} --count 2000 --out {0}.npy",
                    how));
    Examples drawn = read_examples(how + ".npy", {.binary = true});
    return std::set(drawn.bits[0], drawn.bits[0] + 2000).size();
  };
  EXPECT_GT(distinct_samples("afresh"), 245);
  EXPECT_LT(distinct_samples("once"), 100);
}

TEST_F(Reading, NeverScoresRowsOffTheTrainingSubspaceAsNormal) {
  succeed(R"(awk -F, 'NR > 1 { print $1 "," $2 "," $1 + $2 }' constant-train.csv >sum-train.csv
             awk -F, 'NR > 1 { print $1 "," $2 "," $1 + $2 + 5 }' constant-later.csv >sum-later.csv)");
  for (const char* name : {"constant", "sum"}) {
    succeed(fmt::format("helmholtz train --model energy --data {0}-train.csv --steps 500 --out {0}",
                        name));
    const Rows usual = recognized(fmt::format("{0} --data {0}-train.csv --output energy", name));
    const Rows off = recognized(fmt::format("{0} --data {0}-later.csv --output energy", name));
    EXPECT_GT(std::ranges::min(off)[0], std::ranges::max(usual)[0] + 10) << name;
    const auto likelihood = [&](const char* file) -> double {
      return json_of(
          fmt::format("helmholtz evaluate {0} --data {0}-{1}.csv --samples 8 --annealing-steps 50",
                      name, file))["log_likelihood_nats"];
    };
    EXPECT_LT(likelihood("later"), likelihood("train") - 20) << name;
  }
}

TEST_F(Reading, NamesAHeldOutRowThatIsFarOutAndNeverDivergesOnOne) {
  const std::string train = "helmholtz train --model energy --data constant-train.csv --steps 200 ";
  expect_refusal(train + "--valid outlier-valid.csv --out run",
                 "outlier-valid.csv: row 4 of its data");
  succeed(train + "--out run");
  expect_refusal("helmholtz evaluate run --data outlier-valid.csv", "row 4");
  succeed("sed s/1e+20/9e5/ outlier-valid.csv >far.csv; " + train +
          "--valid far.csv --epsilon 20 --out far");
}

TEST_F(Reading, RefusesTwoSplitsThatAreTheSameRows) {
  succeed(
      "sed 1d bits-train.csv | sort | tr , ' ' | gzip >sorted.gz; head -n 100 bits-train.csv "
      ">some.csv");
  const std::string train = "helmholtz train --data bits-train.csv --steps 5 --out run ";
  expect_refusal(train + "--test bits-train.csv", "--test holds the same data as --data");
  expect_refusal(train + "--valid sorted.gz", "--valid holds the same data as --data");
  expect_refusal(train + "--valid bits-test.csv --test bits-test.csv",
                 "--test holds the same data as --valid");
  fs::copy(source_file("tests/fixtures/photographs"), "photographs");
  expect_refusal(
      "cp -r photographs copy; helmholtz train --model energy --patch-size 3 --patches 400 --data "
      "photographs --valid copy --out run",
      "the same data");
  succeed(train + "--test some.csv");
}

TEST_F(Reading, HoldsOutAnyShareOfTheRowsOrNone) {
  const std::string train = "helmholtz train --data bits-train.csv --steps 100 --holdout ";
  succeed(train + "0.4 --out some && " + train + "0 --out all");
  EXPECT_EQ(value_of(RunFile("some/run.h5").results().at("valid"), "examples"), 60);
  const RunFile file("all/run.h5");
  EXPECT_EQ(file.profile().training_rows, 150);
  EXPECT_FALSE(file.results().contains("valid"));
  EXPECT_EQ(file.checksum(Parameters::best), file.checksum(Parameters::last));
  EXPECT_EQ(json_of("helmholtz evaluate all --samples 5")["data"], "train");
  EXPECT_THAT(succeed("helmholtz summary all && helmholtz report all"),
              HasSubstr("on the training data"));
  expect_refusal(train + "0 --patience 3 --out patient", "--patience would have no effect");
  expect_refusal(train + "0.2 --valid bits-valid.csv --out both", "--holdout would have no effect");
}

TEST_F(Reading, GivesSamplesTheColumnsNames) {
  write_file("table.csv", "id,\"a, b\",=1+1,c\nx,0,1,1\ny,1,0,1\nz,1,1,0\n");
  succeed(
      "helmholtz train --data table.csv --drop-columns id --steps 5 --out run && helmholtz sample "
      "run --count 5 --out s.csv && "
      "helmholtz recognize run --data s.csv --output cleaned --out cleaned.csv");
  for (const char* file : {"s.csv", "cleaned.csv"}) {
    EXPECT_THAT(read_file(file), testing::StartsWith("\"a, b\",'=1+1,c\n"));
    EXPECT_EQ(rows_in(file).size(), 5);
  }
}

}  // namespace
}  // namespace helmholtz
