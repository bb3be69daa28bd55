// Tables of categories, scales and measurements with gaps, through the commands.
#include "core/text.h"
#include "math/random.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;
using TextTable = std::vector<std::vector<std::string>>;

TextTable cells_in(const fs::path& path, const char* separator = ",") {
  TextTable rows;
  for (const std::string& line : split(trim(read_file(path)), "\n"))
    rows.push_back(split(line, separator));
  return rows;
}

// The pet decides the legs and roughly the weight. A tenth of those three cells are gaps.
struct Tables : InScratch {
  void SetUp() override {
    InScratch::SetUp();
    Stream stream(1, Purpose::test_data, 0, 0);
    std::string text = "id,pet,legs,weight,calm\n";
    for (size_t r = 0; r < 600; ++r) {
      const size_t pet = stream.below(3);
      truth.push_back({std::array{"=hen", "dog", "spider"}[pet], std::to_string(2 << pet),
                       fmt::format("{:.2f}", 1e9 + 10 * double(pet) + stream.uniform())});
      text += fmt::format("p{:03},", r);
      for (const std::string& cell : truth.back())
        text += (stream.below(10) == 0 ? "NA" : cell) + ',';
      text += stream.below(2) == 0 ? "TRUE\n" : "FALSE\n";
    }
    write_file("pets.csv", text);
  }

  TextTable truth;
  const std::string train = " train --data pets.csv --eval-every 0 ";
};

TEST_F(Tables, AreFilledByEveryAlgorithmWithTheirKnownCellsUntouched) {
  const TextTable given = cells_in("pets.csv");
  for (const char* options :
       {"", "--algorithm vimco", "--algorithm wake-sleep", "--lateral all --shards 2"}) {
    succeed("rm -rf run; helmholtz" + train + options +
            " --out run && helmholtz impute run --data pets.csv --out filled.csv");
    const TextTable filled = cells_in("filled.csv");
    ASSERT_EQ(filled.size(), given.size());
    size_t gaps = 0;
    size_t right = 0;
    for (size_t i = 0; i < 5 * given.size(); ++i) {
      const std::string& cell = filled[i / 5].at(i % 5);
      if (given[i / 5][i % 5] != "NA") {
        ASSERT_EQ(cell, given[i / 5][i % 5]);
        continue;
      }
      const std::string& real = truth[i / 5 - 1][i % 5 - 1];
      ++gaps;
      right += (i % 5 == 3 ? std::abs(std::stod(cell) - std::stod(real)) < 3
                           : cell == (real == "=hen" ? "'=hen" : real))
                   ? 1
                   : 0;
    }
    EXPECT_GT(double(right), 0.9 * double(gaps)) << options;
  }
  succeed(on_ranks(2) + train + "--lateral all --shards 2 --out ranks");
  expect_same_runs("run", "ranks");
}

TEST_F(Tables, ServeTheOtherCommandsInTheUsersOwnWords) {
  EXPECT_THAT(shell("helmholtz" + train + "--out run").err,
              HasSubstr("1 binary (calm); 1 categorical (pet); 1 ordinal (legs); 1 real (weight)"));
  succeed(
      "helmholtz sample run --given legs=2 --count 300 --out hens.csv && helmholtz report run"
      " && helmholtz recognize run --data pets.csv --output cleaned --out cleaned.csv"
      " && helmholtz impute run --data pets.csv --draws 3 --out draws.csv");
  const TextTable hens = cells_in("hens.csv");
  EXPECT_EQ(hens[0], (std::vector<std::string>{"pet", "legs", "weight", "calm"}));
  EXPECT_GT(std::ranges::count(hens, "'=hen", [](const auto& row) { return row[0]; }), 270);
  EXPECT_THAT(hens[1],
              testing::ElementsAre(testing::_, "2", testing::MatchesRegex("10000000[0-9.]{2,5}"),
                                   testing::AnyOf("TRUE", "FALSE")));
  EXPECT_EQ(cells_in("draws.csv").size(), 1801);
  EXPECT_EQ(cells_in("draws.csv")[601][0], "2");
  EXPECT_THAT(read_file("run/report.html"),
              HasSubstr("The real column weight in the training rows"));
  const nlohmann::json figures = json_of("helmholtz evaluate run --data hens.csv");
  EXPECT_GT(double(figures["log_likelihood_nats"]),
            double(figures["baseline_log_likelihood_nats"]) + 1.5);

  write_file("new.csv",
             "calm;legs;pet;weight;id\nTRUE;4;dog;1000000010,5;usual\nTRUE;8;dog;1000000010,5;"
             "odd\nTRUE;40;cat;7,5;@new\n;;?;NA;blank\n");
  succeed(
      "helmholtz recognize run --data new.csv --output log-likelihood --keep id --out scores.csv "
      "&& helmholtz impute run --data new.csv --out new-filled.csv");
  const TextTable scores = cells_in("scores.csv");
  EXPECT_EQ(scores[0], (std::vector<std::string>{"id", "log_likelihood_nats"}));
  EXPECT_GT(std::stod(scores[1][1]), std::stod(scores[2][1]) + 2);
  EXPECT_EQ(scores[3][0], "'@new");
  EXPECT_THAT(std::stod(scores[3][1]), testing::AllOf(testing::Lt(-20), testing::Gt(-200)));
  EXPECT_NEAR(std::stod(scores[4][1]), 0, 0.2);
  EXPECT_EQ(cells_in("new-filled.csv", ";")[3][2], "cat");
  EXPECT_THAT(cells_in("new-filled.csv", ";")[4][3], HasSubstr(","));

  expect_refusal("helmholtz sample run --given pet=cat --out no.csv", "has no 'cat'");
  expect_refusal("helmholtz sample run --out no.npy", "an array cannot hold");
  expect_refusal("helmholtz compress run --data pets.csv --out no.hmbb", "column 'weight' is real");
  expect_refusal("helmholtz train --model energy --data pets.csv --drop-columns id --out no",
                 "column 2 ('pet')");
}

TEST_F(Tables, TellOfLabelsThatAreNewOrInAnotherEncoding) {
  succeed(
      "helmholtz train --data pets.csv --steps 10 --out run; sed 's/,dog,/,Kätzchen,/' pets.csv > "
      "utf8.csv; iconv -f utf8 -t latin1 utf8.csv > latin.csv");
  for (const char* command : {"evaluate run --samples 2", "impute run --out filled.csv"}) {
    EXPECT_THAT(succeed(fmt::format("helmholtz {} --data utf8.csv 2>&1", command)),
                HasSubstr("such as 'Kätzchen' in column 'pet'"));
    expect_refusal(fmt::format("helmholtz {} --data latin.csv", command), "not UTF-8");
  }
  expect_refusal("helmholtz train --data latin.csv --out other",
                 "column 'pet': the text is not UTF-8");
}

TEST_F(Tables, ResumeToTheSameBitsAndStartOtherRuns) {
  const std::string command = "helmholtz train --data pets.csv --decay none --eval-every 50 ";
  succeed(command + "--steps 100 --out parts && " + command + "--steps 200 --out parts && " +
          command + "--steps 200 --out whole");
  expect_same_runs("parts", "whole");
  expect_refusal(command + "--steps 200 --bins 3 --out whole", "--bins was auto and is now 3");
  expect_refusal(command + "--steps 200 --drop-columns calm --out whole", "holds other work");
  succeed(
      "head -100 pets.csv | sed 's/^p/q/; s/dog/cat/' > new.csv; helmholtz train --from whole "
      "--data new.csv --steps 10 --out more");
  EXPECT_EQ(RunFile("more/run.h5").profile().coding->columns,
            RunFile("whole/run.h5").profile().coding->columns);
}

TEST_F(Tables, OfDiscreteColumnsAreCodedWithoutLoss) {
  succeed(
      "cut -d, -f2,3,5 pets.csv | sed 's/NA//g; s/=//' > discrete.csv; printf "
      "'cat,40,TRUE\\ndog,2.5,\\n' | cat discrete.csv - > more.csv");
  for (const char* options : {"", "--lateral all", "--lateral data --lateral-order backward"}) {
    succeed(fmt::format("rm -rf run; helmholtz train --data discrete.csv --steps 500 {} --out run",
                        options));
    const nlohmann::json printed =
        json_of("helmholtz compress run --data more.csv --out more.hmbb");
    succeed("helmholtz decompress run --in more.hmbb --out back.csv && cmp back.csv more.csv");
    EXPECT_LT(printed["achieved_bits"], printed["gzip_bits"]);
  }
}

// The run and the file were written by version 0.3.0, from the table that they must give back.
TEST_F(Tables, ThatWereStoredStillOpen) {
  fs::copy(source_file("tests/fixtures/cells"), ".");
  succeed("helmholtz decompress cells.h5 --in cells.hmbb --out back.csv && cmp back.csv cells.csv");
  EXPECT_NEAR(json_of("helmholtz evaluate cells.h5 --data cells.csv")["log_likelihood_nats"],
              -4.8498, 1e-3);
}

TEST_F(Tables, WithGapsSuitAModelOfBitsThatNeverSawOne) {
  write_file("twins.csv",
             fmt::format("{}", fmt::join(std::vector<std::string>(200, "0,0,1\n1,1,0\n"), "")));
  write_file("gaps.csv", "1,NA,0\n?,0,\n");
  write_file("blank.csv", ",,\n1,1,0\n,,\n");
  succeed(
      "helmholtz train --data twins.csv --hidden 4 --steps 2000 --out run && helmholtz impute run "
      "--data gaps.csv --out filled.csv");
  EXPECT_EQ(read_file("filled.csv"), "1,1,0\n0,0,1\n");
  EXPECT_THAT(succeed("helmholtz impute run --data blank.csv --out filled.csv"),
              HasSubstr("6 gaps in 3 rows"));
  const nlohmann::json figures = json_of("helmholtz evaluate run --data gaps.csv");
  EXPECT_NEAR(figures["exact_log_likelihood_nats"], std::log(0.5), 0.1);
  EXPECT_EQ(figures["log_likelihood_nats"], figures["exact_log_likelihood_nats"]);
}

TEST_F(Tables, ThatArePublicWorkWithEveryCommand) {
  if (public_data().empty()) GTEST_SKIP() << "the public data is not here";
  for (const char* name : {"agaricus-lepiota.data", "bfi.csv", "penguins.csv", "whitewines.csv"}) {
    succeed(fmt::format(
        "rm -rf run; helmholtz train --data {0} --steps 100 --out run && head -50 {0} > few.csv"
        " && helmholtz impute run --data few.csv --out filled.csv && helmholtz sample run --out "
        "samples.csv"
        " && helmholtz evaluate run --data samples.csv && helmholtz report run",
        (public_data() / "tables" / name).string()));
  }
}

}  // namespace
}  // namespace helmholtz
