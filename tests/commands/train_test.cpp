#include <nlohmann/json.hpp>

#include "data/bars.h"
#include "formats/readers.h"
#include "store/trained_model.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Train = InScratch;

double result_of(const fs::path& run, const char* name) {
  return value_of(RunFile(run_file_in(run)).results().at("valid"), name);
}

TEST_F(Train, ThePapersRecipeFindsTheBarsAndCleansTheImages) {
  succeed("helmholtz train bars --out run");
  EXPECT_EQ(result_of("run", "bars_found"), 32);
  EXPECT_EQ(result_of("run", "structure_found"), 1);
  EXPECT_THAT(result_of("run", "free_energy"),
              testing::AllOf(testing::Gt(169.75), testing::Lt(171.4)));
  EXPECT_LT(result_of("run", "free_energy_stderr"), 0.05);

  BitMatrix noiseless;
  const Examples images = BarsGenerator({}, 9).examples(2000, Purpose::test_data, &noiseless);
  const BitMatrix cleaned =
      open_trained("run", Parameters::best).fitted().recognizer({"cleaned"}).apply(images).bits;
  double wrong = 0;
  for (size_t word = 0; word < size_t{2000} * 4; ++word)
    wrong += std::popcount(cleaned[0][word] ^ noiseless[0][word]);
  EXPECT_LT(wrong / (2000 * 256), 0.01);
}

TEST_F(Train, TheNaiveRecipeDoesNotSeparateThem) {
  succeed("helmholtz train bars-naive --steps 1e6 --out run");
  EXPECT_EQ(result_of("run", "structure_found"), 0);
  EXPECT_GT(result_of("run", "free_energy"), 180);
}

TEST_F(Train, FourShardsFindShuffledBarsWithTheSameBitsOnAnyRanks) {
  for (const size_t ranks : {1, 2, 3}) {
    succeed(
        fmt::format("{} train bars --shuffle-pixels yes --shards 4 --average-every 1000 --steps "
                    "200500 --out on{}",
                    on_ranks(ranks), ranks));
    expect_same_runs("on1", fmt::format("on{}", ranks));
  }
  EXPECT_EQ(result_of("on1", "bars_found"), 32);
}

TEST_F(Train, SixteenOversubscribedRanksGiveTheSameBitsAsOne) {
  write_binary_table("table.csv", 500);
  const std::string options =
      " train --data table.csv --shards 16 --average-every 7 --steps 200 --eval-every 50 --out ";
  succeed(on_ranks(1) + options + "one");
  succeed(on_ranks(16) + options + "many");
  expect_same_runs("one", "many");
}

TEST_F(Train, WithNothingButDataGivesAGoodModelThatItsSettingsRepeat) {
  write_binary_table("table.csv", 3000);
  succeed("helmholtz train --data table.csv --out run && helmholtz settings run >again.ini");
  const double entropy = 4 * std::log(2) - 20 * (0.05 * std::log(0.05) + 0.95 * std::log(0.95));
  EXPECT_NEAR(json_of("helmholtz evaluate run")["log_likelihood_nats"], -entropy, 0.45);
  succeed("helmholtz train again.ini --out again");
  expect_same_runs("run", "again");
}

TEST_F(Train, KeepsTheBestBesideTheLastAndIsNeverSteeredByTheTestSplit) {
  write_binary_table("few.csv", 30);
  write_binary_table("many.csv", 400);
  const std::string train =
      "helmholtz train --data few.csv --steps 20000 --eval-every 50 --patience 5 --decay none ";
  succeed(train + "--out plain && " + train + "--test many.csv --out tested");
  const RunFile file("plain/run.h5");
  const History history = file.history();
  const std::vector<double>& curve = history.find("log_likelihood")->values;
  EXPECT_EQ(std::ranges::max_element(curve) + 6, curve.end());
  EXPECT_EQ(result_of("plain", "log_likelihood"), std::ranges::max(curve));
  EXPECT_EQ(
      json_of("helmholtz evaluate plain --samples 25 --parameters last")["log_likelihood_nats"],
      curve.back());
  EXPECT_EQ(file.parameters(Parameters::best).packed(),
            RunFile("tested/run.h5").parameters(Parameters::best).packed());
}

TEST_F(Train, MatchesTheColumnsOfLaterFilesByName) {
  write_binary_table("rows.csv", 300, 3);
  succeed(R"(echo a,b,c | cat - rows.csv | sed 's/,1$/,0/' >table.csv
             head -n 200 table.csv >test.csv
             awk -F, '{ print $3 "," $1 "," $2 }' test.csv >turned.csv)");
  const std::string train = "helmholtz train --data table.csv --steps 100 ";
  succeed(train + "--test test.csv --out run && " + train + "--test turned.csv --out turned");
  expect_same_runs("run", "turned");
  EXPECT_EQ(json_of("helmholtz evaluate run --data turned.csv")["free_energy_bits"],
            json_of("helmholtz evaluate run --data test.csv")["free_energy_bits"]);
}

// The moments of a weight whose unit is seldom on decay for thousands of steps at a time.
TEST_F(Train, LeavesNoDenormalNumberLateInARun) {
  succeed(
      "helmholtz train --data bars --bar-probability 0 --noise-probability 0.0005 --hidden 4 "
      "--batch 1 --steps 20000 --final-examples 10 --out run");
  size_t smallest = 0;
  for (const float value : RunFile("run/run.h5").checkpoint().state.packed()) {
    const uint32_t size = std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU;
    ASSERT_TRUE(size == 0 || size >= 0x00800000U);
    smallest += size > 0 && std::abs(value) < 1e-30F ? 1 : 0;
  }
  EXPECT_GT(smallest, 0) << "nothing came near them";
}

TEST_F(Train, RefusesBadInputOnceAndBeforeWritingAnything) {
  write_file("ragged.csv", "0,1,0\n1,1,0\n1,1\n");
  for (const auto& [options, words] :
       std::map<std::string, std::string>{{"bars --rat 1", "--rat; did you mean --rate?"},
                                          {"bars --steps -1", "--steps: '-1'"},
                                          {"bars --rate nan", "--rate: 'nan'"},
                                          {"bars --seed --steps 3", "--seed needs a value"},
                                          {"bars stray", "'stray'"},
                                          {"bars --seed 1 --seed 2", "twice"},
                                          {"barz", "'barz' is neither"},
                                          {"--data missing.csv", "missing.csv: No such file"},
                                          {"--data ragged.csv", "ragged.csv: line 3"},
                                          {"bars --hidden 1e6-1e6", "GB of memory"},
                                          {"bars-ablation", "helmholtz study"},
                                          {"bars --algorithm vimco --samples 1", "at least 2"}}) {
    expect_refusal("helmholtz train " + options + " --out run", words);
  }
  expect_refusal("mpirun -n 3 helmholtz train bars --rat 1 --out run", "did you mean");
  expect_refusal("mpirun -n 3 helmholtz train bars --out run", "--shards");
  expect_refusal("helmholtz train bars", "--out is required");
  expect_refusal("helmholtz trian", "did you mean train?");
  EXPECT_FALSE(fs::exists("run"));
}

TEST_F(Train, EndsAllRanksWithOneMessageWhenOneAloneCannotReadItsFile) {
  fs::create_directories("with");
  fs::create_directories("without");
  write_binary_table("with/table.csv", 50);
  for (const char* command : {"train", "study --seeds 1-2"}) {
    expect_refusal(
        fmt::format("mpirun -n 1 -wdir with {0} : -n 1 -wdir without {0}",
                    fmt::format("helmholtz {} --data table.csv --shards 2 --out ../run", command)),
        "without/table.csv");
  }
}

TEST_F(Train, WritesTheDocumentedLayout) {
  succeed(
      "helmholtz train bars --hidden 5-3 --steps 25 --eval-every 10 --snapshot-every 10 --seed 4 "
      "--out run");
  const auto root = hdf5::Node::open("run/run.h5");
  EXPECT_EQ(fmt::format("{} {} {} {}", root.text("model"), root.text("status"),
                        root.integer("seed"), root.integer("step")),
            "helmholtz finished 4 25");
  for (const auto& [name, shape] :
       std::map<std::string, std::vector<size_t>>{{"generative/layer0/weights", {5, 256}},
                                                  {"generative/layer2/bias", {3}},
                                                  {"recognition/layer1/weights", {256, 5}},
                                                  {"recognition/layer2/bias", {3}},
                                                  {"statistics/free_energy_stderr", {3}}}) {
    EXPECT_EQ(root[name].shape(), shape) << name;
  }
  EXPECT_EQ(root["statistics/step"].values<uint64_t>(), (std::vector<uint64_t>{10, 20, 25}));
  const auto measured = json_of("helmholtz evaluate run --snapshots --samples 1 --examples 1000");
  ASSERT_EQ(measured.size(), 2);
  EXPECT_EQ(measured[1]["free_energy_bits"], root["statistics/free_energy"].values<double>()[1]);
  EXPECT_TRUE(measured[1]["log_likelihood_nats"].is_null());
}

TEST_F(Train, GivesModelsThatSampleAndRecognizeInEveryFormat) {
  write_binary_table("bits.csv", 300);
  write_real_table("real.csv", 300);
  succeed("helmholtz train --data bits.csv --hidden 8-3 --steps 3000 --out machine");
  succeed("helmholtz train --model energy --data real.csv --hidden 9-4 --steps 200 --out energy");
  for (const auto& [command, width] :
       std::map<std::string, size_t>{{"sample machine --count 300", 20},
                                     {"sample energy --count 300", 6},
                                     {"recognize machine --data bits.csv", 8},
                                     {"recognize machine --data bits.csv --layer 2", 3},
                                     {"recognize machine --data bits.csv --output cleaned", 20},
                                     {"recognize energy --data real.csv --layer 2", 4}}) {
    for (const char* ending : {"npy", "csv", "h5", "png"})
      succeed(fmt::format("helmholtz {} --out out.{}", command, ending));
    const Matrix values = read_examples("out.npy", {}).values;
    EXPECT_EQ(std::pair(values.rows(), values.cols()), std::pair(size_t{300}, width)) << command;
    for (const char* file : {"out.csv", "out.h5"})
      EXPECT_EQ(without_padding(read_examples(file, {}).values), without_padding(values));
  }
  for (const auto& [run, output, figure] :
       {std::tuple("machine --data bits.csv", "cost", "free_energy_bits"),
        {"energy --data real.csv", "energy", "energy_nats"}}) {
    succeed(fmt::format("helmholtz recognize {} --output {} --out costs.npy", run, output));
    EXPECT_NEAR(column_means(read_examples("costs.npy", {}))[0],
                json_of(fmt::format("helmholtz evaluate {} --samples 64", run))[figure], 0.01);
  }
  expect_refusal("helmholtz sample machine --count 1 --out bits.csv", "its own input");
  expect_refusal("helmholtz sample machine --count 1 --out x.txt", ".npy, .csv");
  expect_refusal("helmholtz recognize machine --data real.csv --out x.npy",
                 "the model's data has 20");
}

}  // namespace
}  // namespace helmholtz
