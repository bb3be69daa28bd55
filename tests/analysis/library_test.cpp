#include <helmholtz/helmholtz.h>

#include <future>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Library = InScratch;
using TrainedRun = ::helmholtz::Run;  // inside a test, Run is GoogleTest's

RowMatrix matrix_in(const std::string& file) {
  const Matrix values = read_examples(file).values;
  return {values.cols(), without_padding(values)};
}

std::vector<float> written_by(const std::string& command) {
  succeed("helmholtz " + command + " --out out.npy");
  return matrix_in("out.npy").values;
}

TEST_F(Library, GivesWhatTheCommandsGive) {
  copy_fault_inputs();
  write_binary_table("bits.csv", 1500);
  write_real_table("real.csv", 1500);
  for (const auto& [file, options, output] : {std::tuple("bits.csv", "", "cleaned"),
                                              {"real.csv", "--model energy", "energy"},
                                              {"grey-train.npy", "--binarize afresh", "cost"}}) {
    succeed(
        fmt::format("rm -rf run; helmholtz train --data {} {} --hidden 6-3 --steps 200 --out run",
                    file, options));
    const TrainedRun run = TrainedRun::open("run");
    const RowMatrix rows = matrix_in(file);
    const std::string recognize = fmt::format("recognize run --data {} ", file);
    EXPECT_THAT(run.layer_widths(), testing::ElementsAre(6, 3));
    EXPECT_EQ(run.sample(300, 7).values, written_by("sample run --count 300 --seed 7"));
    EXPECT_EQ(run.recognize(rows, output).values, written_by(recognize + "--output " + output));
    EXPECT_EQ(run.log_likelihoods(rows, 8),
              written_by(recognize + "--output log-likelihood --samples 8"));
    auto other_thread = std::async([&] { return run.activities(rows, 2).values; });
    EXPECT_EQ(run.activities(rows, 2).values, written_by(recognize + "--layer 2"));
    EXPECT_EQ(other_thread.get(), matrix_in("out.npy").values);
  }
}

TEST_F(Library, ImputesSamplesAndScoresCellsAsTheCommandsDo) {
  std::string text = "pet,legs\n";
  for (int r = 0; r < 100; ++r) text += "hen,2\ndog,4\nspider,8\n";
  write_file("pets.csv", text);
  write_file("gaps.csv", "pet,legs\ndog,\nNA,2\n");
  succeed(
      "helmholtz train --data pets.csv --steps 1000 --out run && helmholtz sample run --given "
      "pet=dog --count 5 --out dogs.csv");
  const TrainedRun run = TrainedRun::open("run");
  const TextRows gaps{2, {"dog", "", "NA", "2"}};
  EXPECT_THAT(run.impute_cells(gaps).cells, testing::ElementsAre("dog", "4", "hen", "2"));
  EXPECT_EQ(run.impute_cells(gaps, 3).rows(), 6);
  EXPECT_EQ(run.score_cells(gaps),
            written_by("recognize run --data gaps.csv --output log-likelihood"));
  const TextRows dogs = run.sample_cells(5, {{"pet", "dog"}});
  std::string expected = "pet,legs\n";
  for (size_t r = 0; r < dogs.rows(); ++r)
    expected += fmt::format("{},{}\n", dogs.at(r, 0), dogs.at(r, 1));
  EXPECT_EQ(read_file("dogs.csv"), expected);
  EXPECT_THROW(run.sample(1), std::runtime_error);

  write_file("counts.csv",
             replace_all(replace_all(replace_all(text, "hen", "1"), "dog", "2"), "spider", "3"));
  succeed("helmholtz train --data counts.csv --steps 1000 --out counts");
  EXPECT_THAT(TrainedRun::open("counts").impute({2, {3, std::nanf("")}}).values,
              testing::ElementsAre(3, 8));
}

TEST_F(Library, ScoresRowsAtTheirLikelihoodAndRefusesOthers) {
  write_binary_table("bits.csv", 200, 4);
  write_real_table("real.csv", 200);
  succeed(
      "helmholtz train --data bits.csv --hidden 3-2 --out machine && helmholtz train --model "
      "energy --data real.csv --steps 300 --out energy");
  const TrainedRun machine = TrainedRun::open("machine");
  const State parameters = RunFile("machine/run.h5").parameters(Parameters::best);
  EXPECT_NEAR(machine.log_likelihoods({4, {0, 1, 1, 0}}, 100'000).at(0),
              reference::log_likelihood(machine_in(parameters), 0b0110), 0.02);
  const std::vector<float> scores =
      TrainedRun::open("energy").log_likelihoods(matrix_in("real.csv"), 32);
  // Scores must not depend on the other rows, so their annealing does not start from any.
  const nlohmann::json figures = json_of("helmholtz evaluate energy --data real.csv --samples 32");
  EXPECT_NEAR(std::reduce(scores.begin(), scores.end(), 0.0) / 200, figures["log_likelihood_nats"],
              4 * figures["log_partition_stderr_nats"].get<double>());

  const auto throws = [](const char* words) {
    return testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(words));
  };
  EXPECT_THAT([&] { machine.activities({3, std::vector(3, 0.0F)}); }, throws("the model's 4"));
  EXPECT_THAT(
      [&] {
        machine.activities({4, std::vector(4, 0.5F)});
      },
      throws("row 1, column 1: the value 0.5"));
  EXPECT_THAT(
      [&] {
        machine.activities({4, std::vector(4, 0.0F)}, 3);
      },
      throws("the layers 1 to 2"));
  EXPECT_THAT([] { TrainedRun::open("nowhere"); }, throws("does not exist"));
}

TEST_F(Library, InstalledBuildsTheExampleWithoutMpi) {
  write_binary_table("bits.csv", 200, 4);
  succeed(fmt::format(
      "{0} --install {1} --prefix installed && {0} -S installed/share/doc/helmholtz/docs/example "
      "-B example "
      "-DCMAKE_PREFIX_PATH=$PWD/installed -DCMAKE_CXX_COMPILER={2} && {0} --build example",
      CMAKE, BUILD_FOLDER, COMPILER));
  succeed(
      "installed/bin/helmholtz train --data bits.csv --steps 100 --out run && example/score run "
      ">scored.csv");
  const std::vector<float> drawn = written_by("sample run --count 3");
  EXPECT_EQ(without_padding(read_examples("scored.csv", dropping("last")).values), drawn);
  succeed("mv out.npy drawn.npy");
  EXPECT_THAT(
      without_padding(read_examples("scored.csv", dropping("1-4")).values),
      testing::Pointwise(
          testing::FloatNear(1e-4F),
          written_by("recognize run --data drawn.npy --output log-likelihood --samples 100")));
  EXPECT_THAT(succeed("ldd example/score"),
              testing::AllOf(testing::HasSubstr("installed/lib"),
                             testing::Not(testing::HasSubstr("libmpi"))));
}

}  // namespace
}  // namespace helmholtz
