#include "games/launch.h"
#include "games/places.h"
#include "games/saves.h"
#include "games/saving.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "support/scratch.h"
#include "support/vectors.h"

static const struct {
    const char *name, *text;
} built_in[] = {
#include "recipe_files.h"
};

static const char *home;
static ph_game_catalog catalog;

static void write_text(const char *name, const char *text) {
    scratch_write(home, name, ph_text_bytes(text));
}

static const char *at(const char *name) {
    return scratch_text("%s/%s", home, name);
}

static const ph_recipe *recipe_of(const char *name) {
    const ph_recipe *recipe;
    ph_game_catalog_free(&catalog);
    ph_game_catalog_load(&catalog);
    assert_int_equal(ph_game_catalog_find(&catalog, name, &recipe, NULL), 0);
    return recipe;
}

static int new_home(void **state PH_UNUSED) {
    home = scratch_folder();
    return uv_os_setenv("HOME", home) || uv_os_setenv("USERPROFILE", home) || uv_os_setenv("PORTHOLE_HOME", at("ph"));
}

TEST(every_built_in_recipe_is_whole_on_every_system) {
    static const char *const systems[] = {"linux", "windows", "macos"};
    for (size_t i = 0; i < PH_COUNT(built_in) * PH_COUNT(systems); i++) {
        const char *name = built_in[i / PH_COUNT(systems)].name, *system = systems[i % PH_COUNT(systems)];
        ph_recipe recipe = {0};
        ph_error error;
        if (ph_recipe_read(&recipe, name, ph_text_bytes(built_in[i / PH_COUNT(systems)].text), system, &error))
            fail_msg("%s", error.message);
        assert_true(recipe.connect && recipe.install && (recipe.recognise.count || recipe.extensions.count));
        if (strcmp(name, "valheim") != 0 || strcmp(system, "macos") != 0) /* which has no server there */
            assert_true(
                recipe.saves.count &&
                (recipe.open_to_lan || (recipe.stop && recipe.programs.count + recipe.fallback_programs.count)));
        ph_recipe_free(&recipe);
    }
}

TEST(a_faulty_recipe_names_its_line_and_spoils_no_other) {
    static const char *const cases[][2] = {
        {"ports = [\"1\"]\nprogram = \"x\"", "line 2: a recipe has no key program"},
        {"[windows]\nprogram = \"x\"", "line 2: a recipe has no key windows.program"},
        {"ports = [\"x\"]", "\"x\" is not a port"},
        {"title = \"Mine\"", "names no ports"},
        {"format = 2", "later Porthole"},
        {"saves = [\"{hoem}/x\"]", "must be a whole path"},
        {"saves_into = [\"{home}/*\"]", "must be inside {work}"},
        {"arguments = \"--port {port}\"", "must be a list"},
    };
    for (size_t i = 0; i < PH_COUNT(cases); i++) {
        const ph_recipe *recipe;
        ph_error error;
        write_text("ph/games/My Game.toml", cases[i][0]);
        recipe_of(" Minetest");
        assert_int_equal(ph_game_catalog_find(&catalog, "my-game", &recipe, &error), PH_ERR_BAD_CONFIG);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

TEST(a_users_file_changes_only_its_own_keys) {
    write_text("ph/games/minetest.toml", "programs = ['~/apps/luanti-*/server']");
    write_text("apps/luanti-5.8/server", "");
    write_text("apps/Luanti-5.7/server", "");
    write_text("my {port} world/world.mt", "");
    ph_launch launch;
    assert_int_equal(ph_launch_prepare(&launch, recipe_of("luanti"), at("my {port} world"), 30001, NULL), 0);
    const char *expected[] = {at("apps/luanti-5.8/server"), "--world", at("my {port} world"), "--port", "30001"};
    assert_int_equal(launch.argv.count, PH_COUNT(expected));
    for (size_t i = 0; i < PH_COUNT(expected); i++)
        assert_string_equal(launch.argv.items[i], expected[i]);
    ph_launch_free(&launch);
}

TEST(a_save_is_known_by_its_files) {
    static const char *const files[] = {"a/world.mt",
                                        "b/level.dat",
                                        "s/server.properties",
                                        "s/world/level.dat",
                                        "p/server.properties",
                                        "p/bukkit.yml",
                                        "p/world/level.dat",
                                        "Town.SAV",
                                        "x.sav.xz",
                                        "x.wld",
                                        "x.fwl",
                                        "other/notes.txt"};
    static const char *const cases[][2] = {
        {"a", "luanti"},         {"b", "minecraft"},      {"s/world", "minecraft-server"}, {"p/world", "paper"},
        {"Town.SAV", "openttd"}, {"x.sav.xz", "freeciv"}, {"x.wld", "terraria"},           {"x.fwl", "valheim"}};
    for (size_t i = 0; i < PH_COUNT(files); i++)
        write_text(files[i], "");
    recipe_of("luanti");
    for (size_t i = 0; i < PH_COUNT(cases); i++)
        assert_string_equal(ph_game_save_recognise(&catalog, at(cases[i][0]))->name, cases[i][1]);
    assert_null(ph_game_save_recognise(&catalog, at("other")));
    write_text("p/world_nether/level.dat", "");
    assert_string_equal(scratch_keep(ph_game_save_locate(recipe_of("paper"), at("p"))), at("p/world"));
    assert_null(ph_game_save_locate(recipe_of("openttd"), at("other")));
}

static const char *program_for(const char *game, const char *path) {
    ph_program program;
    ph_program_find(&program, recipe_of(game), at(path), NULL);
    free(program.runner);
    return program.path ? scratch_keep(program.path) : "";
}

TEST(no_program_is_taken_from_what_a_friend_can_write) {
    static const char *const files[] = {"minecraft-world/.porthole-world",
                                        "minecraft-world/server.jar",
                                        "minecraft-world/paper.jar",
                                        "minecraft-world/inner/level.dat",
                                        "own/.porthole-world",
                                        "own/world/level.dat",
                                        "own/paper.jar",
                                        "loose/server.jar"};
    for (size_t i = 0; i < PH_COUNT(files); i++)
        write_text(files[i], "");
    assert_string_equal(program_for("minecraft-server", "minecraft-world"), "");
    assert_string_equal(program_for("paper", "minecraft-world"), "");
    assert_string_equal(program_for("minecraft-server", "loose/server.jar"), "");
    assert_string_equal(program_for("paper", "own/world"), at("own/paper.jar"));
    write_text("minecraft-server/server.jar", "");
    assert_string_equal(program_for("minecraft-server", "minecraft-world"), at("minecraft-server/server.jar"));
}

TEST(only_saves_are_taken_into_papers_folder) {
    bool edited = false;
    write_text("staged/world/level.dat", "");
    write_text("staged/plugins/x.jar", "");
    assert_int_equal(ph_game_save_drop_strangers(recipe_of("paper"), at("staged"), &edited, NULL), 0);
    assert_true(edited && ph_fs_exists(at("staged/world/level.dat")) && !ph_fs_exists(at("staged/plugins")));
    assert_int_equal(ph_game_save_drop_strangers(recipe_of("paper"), at("staged/world"), &edited, NULL),
                     PH_ERR_REFUSED);
    assert_true(ph_fs_exists(at("staged/world/level.dat")));
}

TEST(a_saves_name_cannot_become_an_option) {
    ph_launch launch;
    write_text("ph/games/openttd.toml", "programs = ['{home}/openttd']");
    write_text("openttd", "");
    write_text("copy/-f.sav", "");
    assert_int_equal(ph_launch_prepare(&launch, recipe_of("openttd"), at("copy"), 1, NULL), PH_ERR_REFUSED);
    ph_launch_free(&launch);
}

TEST(what_the_game_saved_elsewhere_takes_the_files_place) {
    ph_launch launch;
    write_text("ph/games/openttd.toml", "programs = ['{home}/openttd']");
    write_text("openttd", "");
    write_text("copy/town.sav", "monday");
    const ph_recipe *recipe = recipe_of("openttd");
    assert_int_equal(ph_launch_prepare(&launch, recipe, at("copy"), 1, NULL), 0);
    uint64_t stamp = ph_saving_stamp(recipe, at("copy"));
    scratch_write(launch.work, "save/porthole.sav", ph_text_bytes("tuesday"));
    ph_fs_set_modified(scratch_text("%s/save/porthole.sav", launch.work), 1000000000);
    assert_int_not_equal(ph_saving_stamp(recipe, at("copy")), stamp);
    assert_int_equal(ph_saving_collect(recipe, at("copy"), NULL), 0);
    assert_bytes_equal(scratch_read(home, "copy/town.sav"), ph_text_bytes("tuesday"));

    scratch_write(launch.work, "save/porthole.sav", ph_text_bytes("left over from before the file changed"));
    ph_fs_set_modified(scratch_text("%s/save/porthole.sav", launch.work), 2000000000);
    scratch_write(launch.work, "save/autosave/exit.sav", ph_text_bytes(""));
    assert_int_equal(ph_saving_recover(recipe, at("copy"), NULL), 0);
    assert_bytes_equal(scratch_read(home, "copy/town.sav"), ph_text_bytes("tuesday"));
    ph_launch_free(&launch);
}

TEST(steams_libraries_are_read_from_its_list) {
    ph_texts libraries = {0};
    ph_steam_libraries_parse(
        "\"libraryfolders\"\r\n{\r\n\t\"0\"\r\n\t{\r\n\t\t\"path\"\t\t\"C:\\\\Program Files (x86)\\\\Steam\""
        "\r\n\t}\r\n\t\"1\"\r\n\t{\r\n\t\t\"path\"\t\t\"/mnt/big disk\"\r\n\t\t\"label\"\t\t\"path\"\r\n}}",
        &libraries);
    assert_int_equal(libraries.count, 2);
    assert_string_equal(libraries.items[0], "C:\\Program Files (x86)\\Steam");
    assert_string_equal(libraries.items[1], "/mnt/big disk");
    ph_texts_free(&libraries);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_built_in_recipe_is_whole_on_every_system),
        cmocka_unit_test_setup(a_faulty_recipe_names_its_line_and_spoils_no_other, new_home),
        cmocka_unit_test_setup(a_users_file_changes_only_its_own_keys, new_home),
        cmocka_unit_test_setup(a_save_is_known_by_its_files, new_home),
        cmocka_unit_test_setup(no_program_is_taken_from_what_a_friend_can_write, new_home),
        cmocka_unit_test_setup(only_saves_are_taken_into_papers_folder, new_home),
        cmocka_unit_test_setup(a_saves_name_cannot_become_an_option, new_home),
        cmocka_unit_test_setup(what_the_game_saved_elsewhere_takes_the_files_place, new_home),
        cmocka_unit_test(steams_libraries_are_read_from_its_list),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ph_game_catalog_free(&catalog);
    return failed;
}
