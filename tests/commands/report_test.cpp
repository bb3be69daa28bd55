#include <nlohmann/json.hpp>

#include "core/host.h"
#include "core/text.h"
#include "formats/table.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Report = InScratch;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kMarkup = "<script>document.title=1<b>&.csv";

// Finished, diverged, unfinished and damaged runs, on data whose name is markup.
void make_troubled_study() {
  write_binary_table(kMarkup, 200);
  const std::string study = fmt::format(
      "helmholtz study --steps 600 --eval-every 100 --snapshot-every 200 --sweep 'data={}' --sweep "
      "rate=0.01,1e39 --out study ",
      kMarkup);
  succeed(study + "--seeds 1-4 && truncate -s 5000 study/*0.01*/seed-4/run.h5");
  EXPECT_EQ(shell(study + "--seeds 5 --max-time 1ms").status, 75);
}

TEST_F(Report, NamesTroubledRunsAndKeepsUsersNamesAsText) {
  make_troubled_study();
  succeed("helmholtz report study");
  const std::string page = read_file("study/report.html");
  for (const char* words : {"Over 3 seeds", "2 waiting, 3 finished, 4 diverged, 1 damaged",
                            "seed-4/run.h5 is damaged", "&#60;script&#62;"}) {
    EXPECT_THAT(page, HasSubstr(words));
  }
  for (const char* figure : {"learning-curves.svg", "final-values.csv", "hinton-diagram.png",
                             "cleaned.png", "fantasies.csv", "bits-by-layer.svg",
                             "weight-movement.svg", "feature-appearance.csv", "agreement.svg"}) {
    EXPECT_THAT(read_file(fs::path("study/figures") / figure),
                Not(HasSubstr(fs::path(figure).extension() == ".csv" ? "<svg" : "<script")))
        << figure;
  }
  EXPECT_EQ(format_table({{"name", "x"}, {{std::string("=1+1,\"a\""), -2.5}}}, Format::csv),
            "name,x\n\"'=1+1,\"\"a\"\"\",-2.5\n");
}

TEST_F(Report, CoversTheEnergyModelAndDataThatHasGone) {
  write_real_table("table.csv", 500, 12);
  succeed(
      "helmholtz train --model energy --data table.csv --hidden 12-4 --steps 300 --out run && rm "
      "table.csv && helmholtz report run");
  EXPECT_THAT(read_file("run/report.html"),
              testing::AllOf(HasSubstr("From one seed"), HasSubstr("The data cannot be shown"),
                             HasSubstr("alt=\"pools\"")));
}

// With these defaults wake-sleep records no likelihood on its way, and the other does.
constexpr const char* kTunedStudy =
    "helmholtz study --data table.csv --hidden 8 --batch 20 --steps 400 --eval-every 100 "
    "--snapshot-every 200 --defaults 0.2 "
    "--seeds 1-3 --sweep algorithm=wake-sleep,rws --sweep rate=0.003,0.01,0.03,0.06 --out tuned";

TEST_F(Report, ShowsEachAlgorithmAtItsBestRateAndTheWinnersCurve) {
  write_binary_table("table.csv", 300);
  succeed(kTunedStudy + std::string(" && helmholtz report tuned --target 99"));
  const auto numbers_in = [](const std::string& chart) {
    return read_file("tuned/figures/" + chart + ".csv");
  };
  const auto board = json_of("helmholtz summary tuned --by algorithm");
  for (const auto& best : board["results"]) {
    EXPECT_THAT(numbers_in("effect-of-algorithm"),
                HasSubstr(fmt::format("\"{}\",{},", replace_all(best["variant"], " ", ", at "),
                                      best["mean"].get<double>())));
  }
  EXPECT_EQ(occurrences(numbers_in("effect-of-rate"), "algorithm=rws,"), 4);
  EXPECT_EQ(occurrences(numbers_in("time-and-quality"), "algorithm="), 8);
  const std::string winner = json_of("helmholtz summary tuned")["best"];
  EXPECT_THAT(numbers_in("learning-curves"),
              testing::AllOf(HasSubstr(winner + " (the best),100,"), HasSubstr("wake-sleep"),
                             HasSubstr("rws")));
  const std::string page = read_file("tuned/report.html");
  EXPECT_THAT(page, testing::ContainsRegex(">0.005<.*>0.01<.*>0.02<.*>0.05<"))
      << "a logarithmic axis";
  EXPECT_THAT(page,
              testing::AllOf(HasSubstr("<td>100% ["), HasSubstr("generative weights into the data"),
                             Not(HasSubstr("layer0"))));
  EXPECT_EQ(occurrences(page, "<li><a href=\"#section-"), occurrences(page, "<h2 id=\"section-"));
}

constexpr const char* kSearch =
    "helmholtz tune --data table.csv --hidden 8 --batch 20 --steps 900 --search rate=log:1e-5:0.05 "
    "--search weight-decay=log:1e-9:1e-6 --search thinning=yes,no --trials 18 --seeds 1-2 --out "
    "search";

TEST_F(Report, TellsHowASearchWentAndWhichSettingMattered) {
  write_binary_table("table.csv", 300);
  succeed(kSearch + std::string(" && helmholtz report search"));
  EXPECT_THAT(read_file("search/report.html"),
              testing::AllOf(HasSubstr("The best of 18 trials"), HasSubstr("Over 2 seeds")));
  EXPECT_EQ(occurrences(read_file("search/figures/search-progress.csv"), "\nround "), 18 + 6 + 2);
  const std::string first = split(read_file("search/figures/search-importance.csv"), "\n")[1];
  EXPECT_THAT(first, testing::MatchesRegex("rate,(9[0-9]|100).*"));
}

// Counts, in the browser, pictures that do not load, and labels that leave their chart or overlap.
constexpr const char* kInspector = R"(<script>onload = () => {
  let faults = [...document.images].filter(image => !image.naturalWidth).length, labels = 0;
  for (const chart of document.querySelectorAll('svg')) {
    const frame = chart.getBoundingClientRect();
    const boxes = [...chart.querySelectorAll('text')].filter(t => t.textContent).map(t => t.getBoundingClientRect());
    labels += boxes.length;
    boxes.forEach((a, i) => {
      faults += a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom;
      faults += boxes.slice(i + 1).some(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    });
  }
  document.body.textContent = `${document.scripts.length} script, ${faults} faults, labels ${labels > 50}`;
}</script>)";

TEST_F(Report, RendersInABrowserWithNothingOverlapping) {
  if (shell("command -v chromium").status != 0) {
    ASSERT_EQ(environment("CI"), "") << "chromium is missing";
    GTEST_SKIP() << "chromium is not installed";
  }
  make_troubled_study();
  write_binary_table("table.csv", 300);
  succeed(fmt::format("{} && {}", kTunedStudy, kSearch));
  std::string pages;
  for (const std::string folder : {"study", "tuned", "search"}) {
    succeed("helmholtz report " + folder);
    pages += read_file(folder + "/report.html");
  }
  write_file("page.html", pages + kInspector);
  EXPECT_THAT(
      succeed(fmt::format("chromium --headless --disable-gpu --disable-quic --no-first-run "
                          "--disable-background-networking "
                          "--disable-component-update --disable-sync --user-data-dir=profile "
                          "--window-size=1000,800 {} --dump-dom file://$PWD/page.html",
                          geteuid() == 0 ? "--no-sandbox" : "")),
      HasSubstr("1 script, 0 faults, labels true"));
}

}  // namespace
}  // namespace helmholtz
