#include "pg/settings.h"

namespace restock {

void set_for_now(const char *name, const char *value)
{
    set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void detail::pin_settings()
{
    static constexpr std::array<std::pair<const char *, const char *>, 6> settings{{
        {"search_path", "pg_catalog, pg_temp"},
        {"datestyle", "ISO, YMD"},
        {"intervalstyle", "postgres"},
        {"extra_float_digits", "3"},
        {"standard_conforming_strings", "on"},
        {"array_nulls", "on"},
    }};
    for (const auto &[name, value] : settings)
        set_for_now(name, value);
}

void detail::put_catalog_first()
{
    set_for_now("standard_conforming_strings", "on");
    // It is first already unless the path names it later, and triggers see current_schema() change.
    Oid first = InvalidOid;
    if (fetch_search_path_array(&first, 1) > 0 && first == PG_CATALOG_NAMESPACE)
        return;
    const char *separator = *namespace_search_path != '\0' ? ", " : "";
    set_for_now("search_path", psprintf("pg_catalog%s%s", separator, namespace_search_path));
}

} // namespace restock
