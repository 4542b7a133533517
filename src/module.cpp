// Library start-up: the magic block and the settings.
#include "join/planner.h"
#include "mview/hooks.h"
#include "pg/injection.h"
#include "pg/locks.h"
#include "rewrite/hooks.h"
#include "rewrite/settings.h"
#include "storage/replacement.h"

extern "C" {
#include "utils/plancache.h"

PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init(); // NOLINT(bugprone-reserved-identifier): the server's name
}

char *restock::injection_point_setting = nullptr;

namespace {

void define_rewrite_settings()
{
    using namespace restock::rewrite;
    static constexpr std::array<config_enum_entry, 4> levels{{
        {"enforced", std::to_underlying(Integrity::enforced), false},
        {"trusted", std::to_underlying(Integrity::trusted), false},
        {"stale_tolerated", std::to_underlying(Integrity::stale_tolerated), false},
        {nullptr, 0, false},
    }};
    // A cached plan that reads no view has no guard that would notice the change.
    DefineCustomBoolVariable(
        "restock.query_rewrite", "Answers queries from materialized views.", nullptr,
        &enabled_setting, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
        [](bool enabled, void *) {
            if (enabled != enabled_setting)
                ResetPlanCache();
        },
        nullptr);
    DefineCustomEnumVariable(
        "restock.query_rewrite_integrity", "How fresh a view must be to answer a query.", nullptr,
        &integrity_setting, std::to_underlying(Integrity::enforced), levels.data(), PGC_USERSET,
        GUC_EXPLAIN, nullptr,
        [](int level, void *) {
            if (level != integrity_setting)
                ResetPlanCache();
        },
        nullptr);
}

} // namespace

void _PG_init()
{
    DefineCustomIntVariable("restock.lock_wait",
                            "Longest total wait for locks in a call with no lock_wait argument.",
                            nullptr, &restock::lock_wait_setting, 60 * 1000, 0, INT_MAX,
                            PGC_USERSET, GUC_UNIT_MS, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "restock.min_swap_size",
        "Least size of a partition's new rows that is swapped in, not inserted.", nullptr,
        &restock::min_swap_size_setting, 128, 0, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, nullptr,
        nullptr, nullptr);
    DefineCustomStringVariable("restock.injection_point",
                               "For tests: the point at which calls wait.", nullptr,
                               &restock::injection_point_setting, nullptr, PGC_SUSET,
                               GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, nullptr, nullptr, nullptr);
    define_rewrite_settings();
    MarkGUCPrefixReserved("restock");
    restock::install_mview_hooks();
    restock::install_join_hook();
    restock::rewrite::install_hooks();
}
