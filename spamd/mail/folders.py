"""What a mail folder is for, going by the names that mail programs give it."""

from enum import StrEnum


class Purpose(StrEnum):
    JUNK = "junk"
    TRASH = "trash"
    SENT = "sent"
    DRAFTS = "drafts"
    NOT_JUNK = "wanted"


USUAL_NAMES = {
    Purpose.JUNK: "junk, spam, junk e-mail, junk email, junk mail, bulk mail, junk-e-mail, spamverdacht, "
    "courrier indésirable, indésirables, correo no deseado, posta indesiderata, lixo eletrônico, "
    "ongewenste e-mail, skräppost, спам, нежелательная почта, 迷惑メール, 垃圾邮件",
    Purpose.TRASH: "trash, bin, deleted, deleted items, deleted messages, papierkorb, gelöschte elemente, "
    "corbeille, éléments supprimés, papelera, cestino, lixeira, prullenbak, корзина, удаленные, "
    "ゴミ箱, 已删除, wastebasket, recycle bin, gelöscht, gelöschte objekte, elementos eliminados, "
    "posta eliminata, itens excluídos, verwijderde items, papperskorg, papperskorgen, papirkurv, roskakori, "
    "kosz, koš, kôš, kuka, çöp kutusu, кошик, удалённые, 削除済みアイテム, 已删除邮件, 垃圾桶, 휴지통",
    Purpose.SENT: "sent, sent items, sent mail, sent-mail, sent messages, outbox, unsent messages, gesendet, "
    "gesendete elemente, envoyés, éléments envoyés, enviados, posta inviata, verzonden, отправленные, "
    "送信済み, 已发送",
    Purpose.DRAFTS: "drafts, draft, templates, entwürfe, brouillons, borradores, bozze, rascunhos, "
    "concepten, черновики, 下書き, 草稿箱",
    Purpose.NOT_JUNK: "ham, not spam, notspam, not-spam, not junk, nonspam",
}
PURPOSES = {name: purpose for purpose, names in USUAL_NAMES.items() for name in names.split(", ")}


def purpose_of(name: str) -> Purpose | None:
    """For one level of a folder's path."""
    return PURPOSES.get(name.strip().lower())
