#include "games/minecraft_save.h"

#include "base/text.h"
#include "games/nbt.h"
#include "os/file.h"

enum { UUID_BYTES = 16, ARRAY_COUNT_BYTES = 4, STRING_LENGTH_BYTES = 2, MAX_NAME_BYTES = 256 };

static void read_uuid(const ph_nbt_tag *player, char text[PH_UUID_TEXT_BYTES]) {
    ph_nbt_tag ints = ph_nbt_child(player, "UUID", PH_NBT_INT_ARRAY); /* from 1.16 */
    ph_nbt_tag most = ph_nbt_child(player, "UUIDMost", PH_NBT_LONG);
    ph_nbt_tag least = ph_nbt_child(player, "UUIDLeast", PH_NBT_LONG);
    ph_node_id id;
    if (ints.value.len == ARRAY_COUNT_BYTES + UUID_BYTES) {
        memcpy(id.bytes, ints.value.data + ARRAY_COUNT_BYTES, UUID_BYTES);
    } else if (most.type && least.type) {
        memcpy(id.bytes, most.value.data, most.value.len);
        memcpy(id.bytes + most.value.len, least.value.data, least.value.len);
    } else {
        return;
    }
    ph_uuid_text(text, &id);
}

static bool names_owner(const ph_nbt_tag *tag) {
    return ph_bytes_equal(tag->name, ph_text_bytes("Player")) ||
           ph_bytes_equal(tag->name, ph_text_bytes("singleplayer_uuid")); /* from 26.1 */
}

bool ph_minecraft_level_split(ph_bytes file, ph_minecraft_level *parts) {
    *parts = (ph_minecraft_level){0};
    ph_nbt_tag root = ph_nbt_root(file), data = ph_nbt_child(&root, "Data", PH_NBT_COMPOUND);
    if (!data.type)
        return false;
    const uint8_t *copied = file.data;
    for (ph_nbt_tag tag = {0}; ph_nbt_next(&data, &tag);) {
        if (names_owner(&tag)) {
            ph_buf_put(&parts->level, copied, (size_t)(tag.whole.data - copied));
            copied = tag.whole.data + tag.whole.len;
        }
    }
    ph_buf_put(&parts->level, copied, file.len - (size_t)(copied - file.data));
    ph_nbt_tag player = ph_nbt_child(&data, "Player", PH_NBT_COMPOUND);
    if (player.type) {
        ph_buf_put(&parts->player, (const uint8_t[]){PH_NBT_COMPOUND, 0, 0}, 1 + STRING_LENGTH_BYTES);
        ph_buf_put(&parts->player, player.value.data, player.value.len);
        read_uuid(&player, parts->uuid);
    }
    return true;
}

static bool read_nbt(const char *folder, const char *name, ph_buf *file) {
    char *path = ph_format("%s/%s", folder, name);
    ph_buf packed = {0};
    bool read = ph_file_read(path, PH_NBT_MAX_BYTES, &packed, NULL) == 0 && ph_nbt_unpack(ph_buf_bytes(&packed), file);
    ph_buf_free(&packed);
    free(path);
    return read;
}

/* A file that holds this already keeps its bytes and its time. */
static int write_nbt(const char *folder, const char *name, const ph_buf *file, bool *edited, ph_error *error) {
    char *path = ph_format("%s/%s", folder, name);
    ph_buf had = {0}, packed = {0};
    int status = 0;
    if (!read_nbt(folder, name, &had) || !ph_bytes_equal(ph_buf_bytes(&had), ph_buf_bytes(file))) {
        *edited = true;
        ph_nbt_pack(ph_buf_bytes(file), &packed);
        status = ph_file_replace(path, ph_buf_bytes(&packed), error);
    }
    ph_buf_free(&had);
    ph_buf_free(&packed);
    free(path);
    return status;
}

/* Where the client's tag and the player's file differ, the tag is the newer. The file then becomes the backup that the
 * game would have made of it. */
static int write_player(const char *folder, const ph_minecraft_level *parts, ph_minecraft_writer writer, bool *edited,
                        ph_error *error) {
    char *name = ph_format("playerdata/%s.dat", parts->uuid), *backup = ph_format("%s_old", name);
    ph_buf had = {0};
    bool has_file = read_nbt(folder, name, &had);
    int status = 0;
    if (!has_file ||
        (writer == PH_WRITTEN_BY_CLIENT && !ph_bytes_equal(ph_buf_bytes(&had), ph_buf_bytes(&parts->player)))) {
        status = has_file ? write_nbt(folder, backup, &had, edited, error) : 0;
        status = status ? status : write_nbt(folder, name, &parts->player, edited, error);
    }
    ph_buf_free(&had);
    free(name);
    free(backup);
    return status;
}

int ph_minecraft_release_owner(const char *folder, ph_minecraft_writer writer, bool *edited, ph_error *error) {
    static const char *const names[] = {"level.dat", "level.dat_old"}; /* the game takes the first that it can read */
    bool found = false;
    int status = 0;
    for (size_t i = 0; i < PH_COUNT(names) && !status; i++) {
        ph_buf file = {0};
        ph_minecraft_level parts = {0};
        if (read_nbt(folder, names[i], &file) && ph_minecraft_level_split(ph_buf_bytes(&file), &parts)) {
            if (!found && *parts.uuid)
                status = write_player(folder, &parts, writer, edited, error);
            if (!status && (*parts.uuid || !parts.player.len)) /* a nameless player has nowhere else to go */
                status = write_nbt(folder, names[i], &parts.level, edited, error);
            found = true;
        }
        ph_buf_free(&parts.level);
        ph_buf_free(&parts.player);
        ph_buf_free(&file);
    }
    return status;
}

char *ph_minecraft_level_name(const char *folder) {
    ph_buf file = {0};
    char name[MAX_NAME_BYTES] = "";
    if (read_nbt(folder, "level.dat", &file)) {
        ph_nbt_tag root = ph_nbt_root(ph_buf_bytes(&file)), data = ph_nbt_child(&root, "Data", PH_NBT_COMPOUND);
        ph_nbt_tag tag = ph_nbt_child(&data, "LevelName", PH_NBT_STRING);
        ph_reader in = ph_reader_of(tag.value.data, tag.value.len);
        ph_text_clean(name, sizeof name, ph_read_sized(&in, STRING_LENGTH_BYTES));
    }
    ph_buf_free(&file);
    return *name ? ph_strdup(name) : NULL;
}
