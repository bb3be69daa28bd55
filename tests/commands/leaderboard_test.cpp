// summary --by, over several studies and for documents.
#include "analysis/leaderboard.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/host.h"
#include "core/text.h"
#include "formats/table_markup.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Leaderboards = InScratch;
using testing::HasSubstr;

// From SciPy's trim_mean, which is rliable's aggregate_iqm, and its percentile bootstrap of the
// three samples with 400,000 draws.
TEST(StratifiedBootstrap, AgreesWithSciPy) {
  const Estimate found = stratified_interquartile_mean(
      {{0.12, 0.55, 0.31, 0.47, 0.9}, {1.4, 0.2, 0.85, 1.1, 0.66}, {0.05, 0.38, 0.72, 0.41, 0.29}});
  EXPECT_NEAR(found.value, 0.5155555555555555, 1e-12);
  EXPECT_NEAR(found.low, 0.338889, 0.003);
  EXPECT_NEAR(found.high, 0.691111, 0.003);
}

struct MadeUpVariant {
  std::string algorithm;
  std::string rate;
  std::vector<double> valid;  // NaN for a seed that diverged
  double test = 0;            // of the first seed, and one more for each other
};

Entrant made_up_study(const std::string& data, const std::vector<MadeUpVariant>& variants) {
  Entrant entrant{{}, data};
  for (const auto& [algorithm, rate, valid, test] : variants) {
    const Settings settings =
        resolve({{"data", data}, {"algorithm", algorithm}, {"rate", rate}, {"eval-samples", "9"}})
            .settings;
    for (size_t seed = 0; seed < valid.size(); ++seed) {
      RunRecord run{entrant.survey.study.variants.size(), seed, {}, RunState::diverged};
      run.cpu_seconds = 2;
      if (!std::isnan(valid[seed])) {
        run.state = RunState::finished;
        run.results["valid"] = {{{"log_likelihood", "nats", valid[seed]}}, {DataRole::valid, data}};
        run.results["test"] = {{{"log_likelihood", "nats", test + double(seed)}},
                               {DataRole::test, data}};
      }
      entrant.survey.runs.push_back(run);
    }
    entrant.survey.study.variants.push_back(
        {{{{"algorithm", algorithm}, {"rate", rate}}, settings}, "data=" + data, settings});
  }
  return entrant;
}

TEST_F(Leaderboards, ChooseOnValidationReportOnTestAndCountFailuresAsWorst) {
  const Leaderboard board =
      make_leaderboard({made_up_study("a", {{"rws", "0.1", {-5, -5, -5}, -20},
                                            {"rws", "0.2", {-6, -6, -6}, -1},
                                            {"vimco", "0.1", {-1, NAN, NAN}, -1},
                                            {"vimco", "0.2", {-4, -4, NAN}, -10}}),
                        made_up_study("b", {{"rws", "0.1", {-9, -9, -9, -9}, -103}}),
                        made_up_study("b", {{"vimco", "0.1", {-9, -9, -9}, -110}})},
                       {"algorithm"}, "");
  ASSERT_THAT(board.groups, testing::ElementsAre("rws", "vimco"));
  ASSERT_EQ(board.columns.size(), 2);
  const Standing& rws = board.columns[0].standings[0];
  const Standing& vimco = board.columns[0].standings[1];
  EXPECT_EQ(rws.chosen.values.mean.value, -19);
  EXPECT_EQ(vimco.chosen.label, "algorithm=vimco rate=0.2");
  EXPECT_EQ(std::tuple(vimco.chosen.diverged, vimco.diverged, vimco.cpu_seconds),
            std::tuple(1, 3, 12));
  EXPECT_TRUE(rws.leads && !vimco.leads && board.columns[1].standings[0].leads)
      << "the mean of survivors never leads";
  // The middle four of -110, -109, -108, -20 for the seed that diverged, -10 and -9.
  EXPECT_EQ(board.aggregates[1].plain.value, (-109 - 108 - 20 - 10) / 4.0);
  // Of 0, 1/11 and 2/11 on the first, and 0.7, 0.8 and 0.9 on the second.
  EXPECT_NEAR(board.aggregates[0].scaled.value, (3 / 11.0 + 1.5) / 4, 1e-12);
}

TEST_F(Leaderboards, GiveTheFiguresOfEachStudysOwnSummary) {
  write_binary_table("test.csv", 40);
  for (const size_t rows : {100, 150}) {
    write_binary_table("table.csv", rows);
    succeed(fmt::format(
        "helmholtz study --data table.csv --test test.csv --hidden 6 --steps 150 --seeds 1-3 "
        "--sweep algorithm=wake-sleep,rws --sweep rate=1e-4,0.05,1e39 --out set{}",
        rows));
  }
  const auto board = json_of("helmholtz summary set100 set150 --by algorithm");
  ASSERT_EQ(board["results"].size(), 4);
  const auto& cell = board["results"][2];
  const auto own = json_of("helmholtz summary set150 --metric test/log_likelihood")["variants"][1];
  EXPECT_EQ(cell["data_set"], "set150");
  EXPECT_EQ(cell["variant"], "algorithm=wake-sleep rate=0.05");
  for (const char* key : {"variant", "metric", "split", "mean", "mean_low"})
    EXPECT_EQ(cell[key], own[key]) << key;
  EXPECT_EQ(cell["group_diverged"], 3);
  std::vector<double> seconds;
  for (const auto& run : json_of("helmholtz status set150")) {
    if (run["variant"] == cell["variant"]) seconds.push_back(run["cpu_seconds"]);
  }
  EXPECT_EQ(cell["median_cpu_seconds"], describe_sample(seconds).median.value);
  EXPECT_LT(board["aggregates"][0]["interquartile_mean_low"],
            board["aggregates"][0]["interquartile_mean"]);
  EXPECT_THAT(
      succeed("helmholtz summary set100 set150 --by algorithm --format markdown"),
      testing::AllOf(HasSubstr("| algorithm | set100 | set150 |\n|---|--:|--:|\n| wake-sleep | "),
                     HasSubstr("log-likelihood in nats, on the test split"), HasSubstr(" | **")));
  EXPECT_EQ(json_of("helmholtz summary set100 set150")["results"].size(), 12);
  EXPECT_THAT(succeed("helmholtz summary set100 --by algorithm --metric valid/free_energy"),
              HasSubstr("that also chose"));
  expect_refusal("helmholtz summary set100 --by algoritm", "did you mean");
  expect_refusal("helmholtz summary set100 --by epsilon", "no setting");
  expect_refusal("helmholtz summary set100 ./set100", "twice");
  expect_refusal("helmholtz summary set100 --by rate --target 1", "--target");
  expect_refusal("helmholtz summary set100 --by rate --metric beauty", "no run has");
}

TEST(Markup, KeepsTextAsText) {
  EXPECT_EQ(markdown_text("a|b *c* <i> [x](y) [1, 2]\n"), R"(a\|b \*c\* &lt;i> [x\](y) [1, 2] )");
  EXPECT_EQ(latex_text(R"(\input{a_b} 5% [-1, -2] a-1 --x é α)"),
            R"(\textbackslash{}input\{a\_b\} 5\% [$-$1, $-$2] a-1 -{}-x é (U+03B1))");
}

void expect_to_compile(const std::string& tables) {
  write_file("paper.tex",
             "\\documentclass{article}\n\\begin{document}\n" + tables + "\\end{document}\n");
  EXPECT_THAT(succeed("pdflatex -interaction=nonstopmode -halt-on-error paper.tex"),
              testing::AllOf(HasSubstr("Output written"), testing::Not(HasSubstr("Overfull"))));
}

TEST_F(Leaderboards, ComeFromTheShippedScriptAsLatexThatCompiles) {
  const std::string name = "R&D_100% #1 {~^\\$} α";
  std::string files;
  for (const std::string& set : {name, std::string("plain")}) {
    for (const std::string split : {"train", "valid", "test"}) {
      write_binary_table(fmt::format("{}_{}.csv", set, split), 40 + files.size());
      files += fmt::format(" '{}_{}.csv'", set, split);
    }
  }
  const std::string printed =
      succeed(fmt::format("HELMHOLTZ=helmholtz RATES=0.0001,0.03 SAMPLES=20 '{}' paper {} -- "
                          "--steps 90 --hidden 6 --seeds 1-2",
                          source_file("jobs/compare-algorithms").string(), files));
  EXPECT_EQ(occurrences(printed, "rate=0.03"), 6) << printed;
  const std::string table = read_file("paper/table.tex");
  EXPECT_THAT(table,
              testing::AllOf(HasSubstr("log-likelihood in nats, on test data"), HasSubstr("R\\&D"),
                             HasSubstr("\nwake-sleep & "), HasSubstr("stratified")));
  if (shell("command -v pdflatex").status != 0) {
    ASSERT_EQ(environment("CI"), "") << "pdflatex is missing";
    GTEST_SKIP() << "pdflatex is not installed";
  }
  std::string tables = table + succeed("helmholtz summary paper/set-1/rws --format latex");
  for (int c = 1; c < 256; ++c) {
    const std::string text{char(c), '\xc3', char(0x80 + c % 64)};
    tables += format_table({{"[x]"}, {{text}}}, Format::latex) + '\n';
  }
  expect_to_compile(tables);
}

}  // namespace
}  // namespace helmholtz
