// The settings that can change a query's result. A view keeps those that it was created under.
#pragma once

#include "pg/server.h"

namespace restock {

// As an array of "name=value". A locale is worth storing only if it is used, since the machine that
// restores a dump may lack it.
ArrayType *current_query_settings(bool with_locale);
// The session's value for one of them, as a view would store it.
const char *current_query_setting(const char *name);

// Until the end of the current nest level.
void apply_query_settings(ArrayType *settings);

// Calls visit(name, value).
template <typename Visit>
void for_each_query_setting(ArrayType *settings, Visit &&visit)
{
    ArrayIterator iterator = array_create_iterator(settings, 0, nullptr);
    Datum setting = 0;
    bool is_null = false;
    while (array_iterate(iterator, &setting, &is_null)) {
        char *name = TextDatumGetCString(setting);
        char *value = strchr(name, '=');
        *value++ = '\0';
        visit(name, value);
    }
    array_free_iterator(iterator);
}

} // namespace restock
