#include "core/numbers.h"
#include "experiment/variants.h"
#include "models/helmholtz/machine_settings.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

TEST(Text, ReadsDurationsCountsAndRanges) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"250ms", 0.25},
                                                                   {"3h30m", 12600},
                                                                   {"1-12:00:00", 129600},
                                                                   {"2-1", 176400},
                                                                   {"10:30", 630},
                                                                   {"4:00:00", 14400}}) {
    EXPECT_EQ(parse_seconds(text), seconds) << text;
  }
  for (const char* text : {"10", "-5s", "3x", "1:2:3:4", ""})
    EXPECT_THROW(parse_seconds(text), InputError) << text;
  EXPECT_EQ(parse_count("1e6"), 1'000'000);
  for (const char* text : {"-1", "1.5", "nan", "1e30", "0x10"})
    EXPECT_THROW(parse_count(text), InputError) << text;
  EXPECT_EQ(format_ranges(parse_ranges("7, 1-3,4,9-10", 100)), "1-4,7,9-10");
  for (const char* text : {"3-1", "1,1", "1-", "1-1e15"})
    EXPECT_THROW(parse_ranges(text, 100), InputError) << text;
}

TEST(Ini, GivesTheSameSettingsHoweverItWasTyped) {
  const Assignments clean{{"data", "run#3;a.csv"}, {"eval-every", "5"}};
  for (const char* text :
       {"data = run#3;a.csv\neval-every = 5\n",
        "\uFEFF; note\r\n[Data]\r\nDATA=\"run#3;a.csv\" # why\r\n\r\neval_every: 5",
        "  --data\t=\t'run#3;a.csv'\reval-every = 5 ; often\r"}) {
    EXPECT_EQ(parse_ini(text, "a.ini").given, clean);
  }
  const Assignments odd{{"data", " it's \"x\" #1"}};
  EXPECT_EQ(parse_ini(format_ini({.given = odd}), "").given, odd);
}

TEST(Ini, NamesTheLineOfAMistake) {
  for (const auto& mistake : std::map<std::string, std::string>{
           {"\nrat = 1", "a.ini, line 2: there is no option 'rat'; did you mean rate?"},
           {"shuffle-pixels =", "line 1: shuffle-pixels has no value"},
           {"steps = 1\nsteps = 2", "line 2: steps is given twice"},
           {"rate = 0,01", "line 1: rate: '0,01' is not a number"},
           {"steps", "expected 'name = value'"}}) {
    EXPECT_THAT([&] { parse_ini(mistake.first, "a.ini"); }, refuses(mistake.second));
  }
}

TEST(Experiments, ThatAreShippedSurviveBeingWrittenOut) {
  for (const fs::path& path : files_in(source_file("jobs"), ".ini")) {
    const Experiment experiment = combine(
        parse_ini(read_file(path), path.string()),
        {{{"data", path.string().find("patches") != std::string::npos ? "folder/" : "table"}}});
    const std::vector<Variant> variants = expand(experiment);
    const std::vector<Variant> frozen =
        expand(combine({}, parse_ini(format_ini(freeze(experiment)), "")));
    ASSERT_EQ(variants.size(), frozen.size());
    for (size_t v = 0; v < variants.size(); ++v)
      EXPECT_EQ(describe(variants[v].settings), describe(frozen[v].settings)) << path;
  }
}

TEST(Options, NeverSilentlyDoNothing) {
  const Experiment bars = parse_ini(read_file(source_file("jobs/bars.ini")), "bars");
  const auto with = [&](const std::string& text) {
    return expand(combine(bars, parse_ini(text, "typed")));
  };
  for (const auto& idle :
       std::map<std::string, std::string>{{"momentum = 0.5", "--momentum would have no effect"},
                                          {"average-every = 5", "with --shards"},
                                          {"rate = 1/2/3/4", "more values than"},
                                          {"contrast = 0.5", "energy model"},
                                          {"sweep = rate=0.1,0.10", "the same settings"},
                                          {"sweep = max-time=1s,2s", "same results"},
                                          {"optimizer = natural", "energy model"}}) {
    EXPECT_THAT([&] { with(idle.first); }, refuses(idle.second));
  }
  EXPECT_EQ(describe(with("rate = 0.3")[0].settings).at("rate"), "0.3");
  EXPECT_EQ(describe(with("hidden = 36")[0].settings).at("hidden-bias"), "-4");
  EXPECT_EQ(with("samples = 7\nsweep = algorithm=wake-sleep,rws")[1]
                .settings.own<MachineSettings>()
                .samples,
            7);
}

TEST(Schedules, ChangeByLayerAndPhase) {
  const Schedule schedule = parse_schedule("0.1/0.001 until 1e5 then 0.01");
  EXPECT_EQ(schedule.rates_at(99'999)[0], 0.1);
  EXPECT_EQ(schedule.rates_at(99'999)[2], 0.001);
  EXPECT_EQ(schedule.rates_at(100'000)[2], 0.01);
  EXPECT_THROW(parse_schedule("1 until 5 then 2 until 4 then 3"), InputError);
  EXPECT_NEAR(decay_factor(Decay::cosine, 1, 3), 0.75, 1e-12);
  EXPECT_EQ(decay_factor(Decay::second_half, 3, 4), 0.5);
}

}  // namespace
}  // namespace helmholtz
