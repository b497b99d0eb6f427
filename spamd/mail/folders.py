"""What a mail folder is for, going by the names that mail programs give it."""

import re
import unicodedata
from enum import StrEnum


class Purpose(StrEnum):
    JUNK = "junk"
    TRASH = "trash"
    SENT = "sent"
    DRAFTS = "drafts"
    NOT_JUNK = "wanted"
    ARCHIVE = "archive"
    #: Calendars, contacts and the like, which Exchange and other groupware list among the folders.
    NOT_MAIL = "not mail"


USUAL_NAMES = {
    Purpose.JUNK: """
        junk, spam, junk e-mail, junk email, junk mail, bulk mail, junk-e-mail, spamverdacht, unerwünscht,
        courrier indésirable, indésirables, pourriel, pourriels, correo no deseado, no deseado,
        correo basura, correu brossa, posta indesiderata, indesiderata, lixo eletrônico, lixo eletrónico,
        lixo electrónico, e-mail de lixo, correio não solicitado, ongewenste e-mail, ongewenst, reclame,
        skräppost, skräp, uønsket post, uønsket mail, uønsket e-mail, uønsket e-post, uønsket, søppelpost,
        roskaposti, rämpspost, ruslpóstur, nevēlamais e-pasts, nepageidaujamas el. paštas, šlamštas,
        wiadomości-śmieci, niechciane, nevyžádaná pošta, nevyžádaná, nevyžiadaná pošta, levélszemét,
        e-mail nedorit, neželjena pošta, bezvrijedna e-pošta, neželena e-pošta, önemsiz e-posta,
        gereksiz e-posta, istenmeyen, ανεπιθύμητη αλληλογραφία, ανεπιθύμητα, спам, нежелательная почта,
        небажана пошта, нежелана поща, דואר זבל, البريد الإلكتروني غير الهام, هرزنامه, อีเมลขยะ, thư rác,
        email sampah, 迷惑メール, 垃圾邮件, 垃圾郵件, 정크 메일, 스팸함, 스팸메일함, 스팸""",
    Purpose.TRASH: """
        trash, trash can, bin, deleted, deleted items, deleted messages, deleted mail, wastebasket,
        recycle bin, rubbish, rubbish bin, garbage, papierkorb, mülleimer, müll, abfall, gelöscht,
        gelöschte elemente, gelöschte objekte, gelöschte nachrichten, corbeille, poubelle,
        éléments supprimés, messages supprimés, papelera, papelera de reciclaje, elementos eliminados,
        eliminados, borrados, basura, paperera, elements suprimits, papeleira, zakarrontzia,
        ezabatutako elementuak, cestino, posta eliminata, elementi eliminati, messaggi eliminati, eliminata,
        lixeira, lixo, reciclagem, itens excluídos, itens eliminados, excluídos, prullenbak, prullenmand,
        verwijderde items, verwijderde berichten, asblik, geskrapte items, papperskorg, papperskorgen,
        borttaget, borttagna, borttagna objekt, borttagna meddelanden, raderat, raderade objekt, papirkurv,
        papirkurven, papirkorg, slettet, slettet post, slettede elementer, slettede beskeder,
        slettede meldinger, sletta element, skraldespand, affald, søppel, søppelbøtte, roskakori, roskat,
        poistetut, poistetut viestit, poistettu, rusl, ruslafata, eydd atriði, prügikast, kustutatud,
        kustutatud üksused, miskaste, atkritne, izdzēstie vienumi, šiukšlinė, šiukšliadėžė,
        panaikinti elementai, pašalinti elementai, kosz, elementy usunięte, usunięte, koš, odstraněná pošta,
        odstraněné položky, kôš, odstránené položky, odstránená pošta, kuka, lomtár, törölt elemek,
        coș de gunoi, gunoi, elemente șterse, smeće, otpad, izbrisane stavke, obrisane stavke, smeti,
        izbrisano, izbrisani predmeti, koshi, çöp, çöp kutusu, silinmiş öğeler, silinmiş öğe, κάδος,
        απορρίμματα, κάδος απορριμμάτων, διαγραμμένα, διαγραμμένα στοιχεία, корзина, удаленные,
        удаленные элементы, кошик, смітник, видалені, кошче, изтрити, изтрити елементи, отпад, смеће,
        избрисане ставке, жойылғандар, sbwriel, bruscar, אשפה, פריטים שנמחקו, المهملات, سلة المهملات,
        العناصر المحذوفة, المحذوفات, سطل زباله, موارد حذف شده, ट्रैश, हटाए गए आइटम, ถังขยะ, รายการที่ถูกลบ,
        thùng rác, các mục đã xóa, sampah, tong sampah, item terhapus, item dihapus, item dipadam, basurahan,
        ゴミ箱, ごみ箱, 削除済みアイテム, 削除済み, 已删除, 已删除邮件, 已删除的邮件, 废纸篓, 垃圾箱, 回收站,
        垃圾桶, 刪除的郵件, 已刪除的郵件, 已刪除, 휴지통, 지운 편지함""",
    Purpose.SENT: """
        sent, sent items, sent mail, sent-mail, sent messages, outbox, unsent messages, gesendet,
        gesendete elemente, gesendete objekte, postausgang, envoyés, éléments envoyés, messages envoyés,
        boîte d'envoi, enviados, enviadas, elementos enviados, bandeja de salida, elements enviats,
        itens enviados, posta inviata, inviata, inviati, posta in uscita, verzonden, verzonden items,
        postvak uit, skickat, skickade objekt, utkorgen, sendt, sendt post, sendte elementer, udbakke,
        utboks, lähetetyt, lähetetyt viestit, lähtevät, saadetud, nosūtītie vienumi, išsiųsti, wysłane,
        elementy wysłane, odeslaná pošta, odeslané, odoslaná pošta, elküldött elemek, elküldött,
        elemente trimise, poslano, poslane stavke, gönderilmiş öğeler, απεσταλμένα, отправленные, надіслані,
        изпратени, פריטים שנשלחו, العناصر المرسلة, รายการที่ถูกส่ง, đã gửi, terkirim, 送信済み,
        送信済みアイテム, 已发送, 已发送邮件, 寄件備份, 보낸 편지함, 보낸편지함, 送信済みメール,
        enviado, envoyé, verzonden berichten, gönderilenler, gönderildi, sendte, trimise, elküldve""",
    Purpose.DRAFTS: """
        drafts, draft, templates, entwürfe, vorlagen, brouillons, borradores, esborranys, bozze, rascunhos,
        concepten, utkast, kladder, kladd, luonnokset, mustandid, melnraksti, juodraščiai, wersje robocze,
        kopie robocze, szkice, koncepty, piszkozatok, schițe, ciorne, skice, osnutki, taslaklar, πρόχειρα,
        черновики, чернетки, чернови, טיוטות, المسودات, 下書き, 草稿, 草稿箱, 임시 보관함, 임시보관함,
        entwurf, brouillon, borrador, bozza, rascunho, concept, черновик, taslak""",
    Purpose.NOT_JUNK: "ham, not spam, notspam, not-spam, not junk, nonspam",
    Purpose.ARCHIVE: """
        archive, archives, archiv, archivo, archivio, arquivo, archief, arkiv, arkisto, archiwum, arhiva,
        arşiv, архив, архів, アーカイブ, 归档, 存档, 封存, 보관""",
    Purpose.NOT_MAIL: """
        calendar, contacts, suggested contacts, tasks, notes, journal, sync issues, rss feeds,
        rss subscriptions, conversation history, #calendars, #addressbooks, kalender, kontakte, aufgaben,
        notizen, synchronisierungsprobleme, rss-feeds, rss-abonnements, calendrier, tâches,
        problèmes de synchronisation, flux rss, historique des conversations, calendario, contactos, tareas,
        notas, diario, problemas de sincronización, contatti, attività, note, problemi di sincronizzazione,
        calendário, contatos, tarefas, problemas de sincronização, agenda, contactpersonen, taken, notities,
        logboek, synchronisatieproblemen, kontakter, kontaktpersoner, uppgifter, anteckningar, opgaver,
        noter, oppgaver, notater, synkroniseringsproblem, synkroniseringsproblemer, synkroniseringsfejl,
        kalenteri, yhteystiedot, tehtävät, muistiinpanot, päivyri, synkronointiongelmat, kalendarz, kontakty,
        zadania, notatki, dziennik, kalendář, úkoly, poznámky, deník, naptár, névjegyalbum, feladatok,
        feljegyzések, takvim, kişiler, görevler, notlar, календарь, контакты, задачи, заметки, дневник,
        ошибки синхронизации, 予定表, 連絡先, タスク, メモ, 日历, 联系人, 任务, 便笺,
        일정, 연락처, 작업, 메모""",
}
# Parts of the words for spam and for deleting, without accents.
_DOUBTFUL = re.compile(
    r"junk|spam|phish|virus|quarant|karant|trash|delete|expunged|papierkorb|geloscht|corbeille|supprime"
    r"|indesir|papelera|elimina[dt]|cestino|lixeira|excluid|prullen|verwijderd|ongewenst|papirk[uo]r"
    r"|papperskorg|slette[dt]|borttag|radera[dt]|skrap|uønsk|roska|poistet|usuniet|odstranen|torolt|izbris"
    r"|silinmi|удален|видален|корзин|спам|削除|删除|刪除|垃圾"
)


def folded(name: str) -> str:
    """Without case and accents, in which programs differ: "Удалённые" is also written "Удаленные"."""
    letters = unicodedata.normalize("NFKD", " ".join(name.casefold().replace("ı", "i").split()))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


PURPOSES = {folded(name): purpose for purpose, names in USUAL_NAMES.items() for name in names.split(",")}


def purpose_of(name: str) -> Purpose | None:
    """For one level of a folder's path."""
    return PURPOSES.get(folded(name))


def is_doubtful(name: str) -> bool:
    """Whether a name that is not a usual one, such as "Old junk", speaks of spam or of deleting."""
    return not purpose_of(name) and bool(_DOUBTFUL.search(folded(name)))
